//! The hash that identifies contents in files that outlive the process.

use twox_hash::XxHash3_128;

/// Returns the XXH3-128 hash of `contents`. It detects corruption, and is not cryptographic.
pub fn hash_contents(contents: &[u8]) -> u128 {
    XxHash3_128::oneshot(contents)
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_the_reference_value_for_empty_input() {
        assert_eq!(super::hash_contents(b""), 0x99aa06d3014798d8_6001c324468d497f);
    }
}
