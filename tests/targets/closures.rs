// Two closures of one function wait, each in a thread. One is inlined, and holds a third.
use std::thread;

extern "C" {
    fn pause() -> i32;
}

#[inline(never)]
fn call_by_pointer(work: &dyn Fn() -> i32) -> i32 {
    unsafe { std::ptr::read_volatile(&work)() + 1 }
}

fn main() {
    thread::spawn(|| {
        call_by_pointer(&|| unsafe { pause() + 2 });
    });
    thread::spawn(|| unsafe {
        println!("ready");
        pause();
    })
    .join()
    .unwrap();
}
