mod physics {
    #[inline(never)]
    pub fn relax() {
        for step in 0..200_000_000u64 {
            std::hint::black_box(step);
        }
    }
}

fn main() {
    physics::relax();
}
