#![no_main]

surehook_fuzz::target!(providers, signatures);
