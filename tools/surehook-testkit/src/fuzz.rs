//! Seeded mutation of samples, for the properties of parsers.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// The number of inputs that each property gets.
const ROUNDS: &str = "SUREHOOK_FUZZ_ROUNDS";
const DEFAULT_ROUNDS: u64 = 5_000;

/// What parsers stumble over, separated by spaces.
const TOKENS: &str = "\0 \t \r\n \u{7f} \u{85} \u{a0} \u{feff} \u{200b} é ß İ 𝄞 ． ⁄ \" \\ \\u0000 \\ud800 \
    % %00 %2f %ff @ : / ? # & = , ; . ~ ~0 ~1 _ + - * { } [ ] null true 0 00 -0 -1 1e308 1e-400 \
    0.1 60 65536 4294967296 9223372036854775807 9223372036854775808 18446744073709551616";

/// Lengths at which limits lie.
const LIMITS: [usize; 5] = [64, 128, 256, 1_024, 4_096];

/// Tries a property on the samples, and on mutations of them. It panics if the property is broken,
/// and gives `None` for an input that the parser refused. Those that were taken are mutated further.
pub fn fuzz<S: AsRef<[u8]>>(samples: &[S], property: impl Fn(&[u8]) -> Option<()>) {
    let rounds = std::env::var(ROUNDS).map_or(DEFAULT_ROUNDS, |it| it.parse().expect(ROUNDS));
    let is_taken = |input: &[u8]| {
        catch_unwind(AssertUnwindSafe(|| property(input).is_some()))
            .unwrap_or_else(|_| panic!("the input was b\"{}\"", input.escape_ascii()))
    };
    let samples: Vec<_> = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
    for sample in &samples {
        assert!(is_taken(sample), "the sample {} is refused", sample.escape_ascii());
    }

    let tokens: Vec<_> = TOKENS.split(' ').chain([" "]).map(str::as_bytes).collect();
    let (mut random, mut found, mut taken) = (Rng::with_seed(1), samples.clone(), 0);
    for _ in 0..rounds {
        let slot = random.usize(..samples.len());
        let mut input = if random.bool() { &samples[slot] } else { &found[slot] }.clone();
        for _ in 0..random.usize(1..4) {
            let other = &samples[random.usize(..samples.len())];
            mutate(&mut input, other, tokens[random.usize(..tokens.len())], &mut random);
        }
        if is_taken(&input) {
            (found[slot], taken) = (input, taken + 1);
        }
    }
    assert!(taken > rounds / 200, "only {taken} of {rounds} inputs put the property to the test");
}

fn mutate(input: &mut Vec<u8>, other: &[u8], token: &[u8], random: &mut Rng) {
    let start = random.usize(..=input.len());
    let end = input.len().min(start + random.usize(..4).pow(2));
    let new = match random.u8(..12) {
        0 => vec![random.u8(..)],
        1 | 2 => vec![random.u8(b' '..=b'~'); end - start],
        3 => vec![random.u8(b'0'..=b'9'); end - start],
        4 => Vec::new(),
        5 => input[start..end].repeat(random.usize(2..40)),
        6 => input[start..end].to_ascii_uppercase(),
        7 => {
            other[random.usize(..=other.len())..].iter().take(random.usize(..40)).copied().collect()
        }
        8 => {
            let length = LIMITS[random.usize(..LIMITS.len())] + random.usize(..4) - 2;
            vec![b'a'; length.saturating_sub(input.len() - (end - start))]
        }
        _ => token.to_vec(),
    };
    input.splice(start..end, new);
}
