#![no_main]

surehook_fuzz::target!(bodies);
