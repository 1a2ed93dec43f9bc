// Panics, and is built to abort when it does.
#[inline(never)]
fn look_up(index: usize) -> usize {
    let prices = vec![1, 2, 3];
    prices[index] // PANIC
}

fn main() {
    println!("{}", look_up(std::env::args().count() + 5));
}
