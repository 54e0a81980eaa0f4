//! The real scheduler, on several nodes and in virtual time, against a model of the store.
//!
//! A `story` of publishes and faults plays in a `world`, which writes a `log`. The `checker` reads
//! nothing else. `SUREHOOK_SEED=17` replays one story, and `SUREHOOK_SEEDS=5000` plays that many.

mod checker;
mod crowd;
mod log;
mod receiver;
mod store;
mod story;
mod world;

mod flaws;
mod scenarios;
mod seeds;
