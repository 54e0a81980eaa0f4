//! Runs the properties of `crates/surehook-core/src/fuzz` under libFuzzer.
//!
//! A target has several properties. An input's first byte chooses the one that gets the rest.

#[path = "../../crates/surehook-core/src/fuzz/mod.rs"]
pub mod properties;

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::{fs, process};

use properties::Property;
// The properties are written as a part of surehook-core, and find these under `crate::`.
use surehook_core::{egress, model, source};

/// Makes a binary the target for the properties of these modules.
#[macro_export]
macro_rules! target {
    ($($module:ident),+) => {
        thread_local! {
            static TARGET: $crate::Target =
                $crate::Target::new(&[$($crate::properties::$module::PROPERTIES),+].concat());
        }

        libfuzzer_sys::fuzz_target!(
            init: TARGET.with(|target| target.prepare(env!("CARGO_BIN_NAME"))),
            |input: &[u8]| TARGET.with(|target| target.run(input))
        );
    };
}

pub struct Target(Vec<Property>);

impl Target {
    pub fn new(properties: &[fn() -> Property]) -> Self {
        Self(properties.iter().map(|make| make()).collect())
    }

    /// Puts the samples where cargo-fuzz keeps this target's corpus.
    pub fn prepare(&self, name: &str) {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
        fs::create_dir_all(&corpus).expect("the corpus can be made");
        for (choice, property) in (0..).zip(&self.0) {
            for (number, sample) in property.samples.iter().enumerate() {
                let file = corpus.join(format!("sample-{choice}-{number}"));
                fs::write(file, [&[choice], &sample[..]].concat()).expect("a sample can be saved");
            }
        }
        // libfuzzer-sys's hook would abort before `run` has shown the input.
        drop(panic::take_hook());
    }

    pub fn run(&self, input: &[u8]) {
        let Some((&choice, input)) = input.split_first() else { return };
        let property = &self.0[usize::from(choice) % self.0.len()];
        if panic::catch_unwind(AssertUnwindSafe(|| (property.check)(input))).is_err() {
            eprintln!("the input was b\"{}\"", input.escape_ascii());
            process::abort();
        }
    }
}
