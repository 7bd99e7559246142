#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    ironbloom_fuzz::command_options(input);
});
