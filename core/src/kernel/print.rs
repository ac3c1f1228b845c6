//! Lines of text from a kernel.

use core::fmt::{self, Write};

/// The most bytes in a line, without its end.
const LIMIT: usize = 512;
/// What a longer line ends with.
const CUT: &str = "...";

/// Prints a line from a kernel, with the syntax of `println!`.
///
/// Lines of different threads do not mix. A line of more than 512 bytes is cut and ends in `...`,
/// and a NUL is printed as `\0`. A GPU's lines appear when the host next waits for it. On the CPU
/// this needs the feature `std`, and prints nothing without it.
///
/// ```
/// use tenspan::kernel::{Item, print_line};
/// use tenspan::{Tensor, kernel, shape};
///
/// #[kernel]
/// fn show(value: Item<f32, shape![2]>) {
///     print_line!("{:?} is {:.1}%", value.index(), *value);
/// }
///
/// show::launch(Tensor::vector([12.5, 87.5]).view())?;
/// # Ok::<(), tenspan::Error>(())
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __print_line {
    () => {
        $crate::__print_line!("")
    };
    ($($argument:tt)*) => {
        $crate::kernel::print_line(::core::format_args!($($argument)*))
    };
}
// Under the name `println`, it would make that of `std` ambiguous after `use tenspan::kernel::*`.
#[doc(inline)]
pub use __print_line as print_line;

/// What `print_line!` calls.
#[doc(hidden)]
#[inline]
pub fn print_line(arguments: fmt::Arguments<'_>) {
    print_if(true, arguments);
}

/// Formats in any case, since that runs the user's code.
#[inline(never)]
pub(super) fn print_if(is_wanted: bool, arguments: fmt::Arguments<'_>) {
    let mut line = Line::new();
    // An error is a full line, or a value that refuses to be shown. The rest is printed either way.
    let _ = line.write_fmt(arguments);
    if is_wanted {
        line.print();
    }
}

/// UTF-8 with no NUL in it, and one after it.
struct Line {
    bytes: [u8; LIMIT + 1],
    len: usize,
    is_cut: bool,
}

impl Line {
    fn new() -> Self {
        Self { bytes: [0; LIMIT + 1], len: 0, is_cut: false }
    }

    fn push(&mut self, byte: u8) -> fmt::Result {
        if self.is_cut {
            return Err(fmt::Error);
        }
        if self.len == LIMIT {
            let starts_character = |&at: &usize| self.bytes[at] & 0xc0 != 0x80;
            let end = (0..=LIMIT - CUT.len()).rfind(starts_character).unwrap_or(0);
            (self.len, self.is_cut) = (end + CUT.len(), true);
            self.bytes[end..self.len].copy_from_slice(CUT.as_bytes());
            self.bytes[self.len] = 0;
            return Err(fmt::Error);
        }
        self.bytes[self.len] = byte;
        self.len += 1;
        Ok(())
    }

    #[cfg(not(target_arch = "nvptx64"))]
    fn print(&self) {
        #[cfg(feature = "std")]
        std::println!("{}", std::string::String::from_utf8_lossy(&self.bytes[..self.len]));
    }

    #[cfg(target_arch = "nvptx64")]
    fn print(&self) {
        let arguments = [self.bytes.as_ptr()];
        // SAFETY: the format asks for one string, which ends in NUL and is copied during the call.
        unsafe { core::arch::nvptx::vprintf(c"%s\n".as_ptr().cast(), arguments.as_ptr().cast()) };
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().try_for_each(|byte| match byte {
            0 => self.push(b'\\').and_then(|()| self.push(b'0')),
            _ => self.push(byte),
        })
    }
}

/// `core::fmt` calls this C function, which a GPU's driver does not supply.
#[cfg(all(target_arch = "nvptx64", tenspan_build))]
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    // SAFETY: the caller vouches for `len` bytes at each address.
    let difference = |at| unsafe { i32::from(*left.add(at)) - i32::from(*right.add(at)) };
    (0..len).map(difference).find(|&difference| difference != 0).unwrap_or(0)
}
