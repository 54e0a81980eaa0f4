//! Holds this version to what each release promised: a program that was written against it keeps
//! working, and the data that it stored opens whole.
//!
//! With `SUREHOOK_RECORD` set to this version's number, these tests write its folder in
//! `tests/releases`. Once a version is released, its folder never changes.

mod catalogue;
mod interfaces;
mod mailbox;
mod past;
mod release;
mod second_release;
mod server;
mod stage;
mod terms;

use release::Release;
