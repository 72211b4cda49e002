//! Every OpenCL argument and result is an integer or a pointer, so one type can carry them all.

/// One argument or result. Signed values are sign-extended.
pub type RawArgument = u64;

/// The address of code or data.
pub type Address = usize;

/// A C value that converts to and from a [`RawArgument`].
pub trait Scalar {
    fn to_raw(self) -> RawArgument;
    fn from_raw(raw: RawArgument) -> Self;
}

macro_rules! impl_scalar {
    ($($integer:ty),*) => {$(
        impl Scalar for $integer {
            #[inline(always)]
            fn to_raw(self) -> RawArgument {
                self as RawArgument
            }

            #[inline(always)]
            fn from_raw(raw: RawArgument) -> Self {
                raw as Self
            }
        }
    )*};
}

impl_scalar!(i32, u32, u64, usize);

impl Scalar for () {
    fn to_raw(self) -> RawArgument {
        0
    }

    fn from_raw(_: RawArgument) {}
}

/// Returns the unsigned integer in 4 or 8 `bytes`; 0 for any other length.
#[inline]
pub fn read_integer(bytes: &[u8]) -> u64 {
    match (bytes.as_array(), bytes.as_array()) {
        (Some(&wide), _) => u64::from_ne_bytes(wide),
        (_, Some(&narrow)) => u32::from_ne_bytes(narrow).into(),
        _ => 0,
    }
}

/// Returns the handles, pointers or `size_t` values in `bytes`.
pub fn read_sizes(bytes: &[u8]) -> impl Iterator<Item = u64> + Clone {
    bytes.as_chunks().0.iter().map(|&element| usize::from_ne_bytes(element) as u64)
}
