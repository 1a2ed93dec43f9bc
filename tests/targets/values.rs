// Blocks with a &str in scope.
use std::io::Read;

fn hold(text: &str, count: u16, flag: bool) {
    let initial = 'q';
    println!("ready");
    std::io::stdin().read_exact(&mut [0]).ok();
    println!("{} {} {} {}", text, count, flag, initial);
}

fn main() {
    let owned = String::from("grüße, cut");
    hold(&owned[..7], 65535, true);
}
