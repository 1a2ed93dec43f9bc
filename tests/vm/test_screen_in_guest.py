"""What the live view draws in a guest, played back on a real terminal."""

from support.terminal import Terminal

LEAVE_SCREEN = b"\x1b[?1049l"


def test_the_live_view(machine, tmp_path):
    pid = machine.start_busy("./poses leaf")
    # While livestack starts, the target may spend most of its wall-clock time waiting for a CPU.
    result = machine.guest.run(f"TERM=xterm ./onscreen poses.c: ./livestack --cpu -p {pid}",
                               timeout=180)
    assert result.status == 0 and LEAVE_SCREEN in result.stdout
    # curses clears the last row before it leaves; the rest stays as it was drawn.
    (tmp_path / "drawn").write_bytes(result.stdout.split(LEAVE_SCREEN)[0])
    terminal = Terminal(tmp_path, "cat drawn; read -r line")
    try:
        terminal.expect(rf"livestack  poses  pid {pid}  1 thread .*LIVE")
        terminal.expect(r"^> ?\d+\.\d% +\d+\.\d% +spin_leaf +poses$")
        terminal.expect(r"^  spin_leaf +poses\.c:\d+ .*\n  pose_leaf .*\n  middle ")
    finally:
        terminal.close()
