//! Error text that is put together at compile time.

use super::Outline;
use crate::element::{DType, Form};

const CAPACITY: usize = 512;

/// A string built in `const` code. What does not fit is left off.
#[derive(Clone, Copy)]
pub struct Message {
    bytes: [u8; CAPACITY],
    len: usize,
}

#[expect(missing_docs, reason = "only macros call it")]
impl Message {
    #[expect(clippy::new_without_default, reason = "`Default` is not `const`")]
    pub const fn new() -> Self {
        Self { bytes: [0; CAPACITY], len: 0 }
    }

    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => panic!("a message is made of whole strings"),
        }
    }

    // With `track_caller`, the compiler's error shows no line of the standard library.
    #[track_caller]
    pub const fn fail(&self) -> ! {
        panic!("{}", self.as_str())
    }

    const fn bytes(mut self, text: &[u8]) -> Self {
        if text.len() <= CAPACITY - self.len {
            self.bytes.split_at_mut(self.len).1.split_at_mut(text.len()).0.copy_from_slice(text);
            self.len += text.len();
        }
        self
    }

    const fn number(self, number: usize) -> Self {
        let leading = if number >= 10 { self.number(number / 10) } else { self };
        leading.bytes(&[b'0' + (number % 10) as u8])
    }

    const fn dtype(self, dtype: DType) -> Self {
        match dtype.form() {
            Form::Scalar(scalar) => self.bytes(scalar.name.as_bytes()),
            Form::Struct(record) => self.bytes(record.name.as_bytes()),
            Form::Array(array) => {
                self.bytes(b"[").dtype(array.element).bytes(b"; ").number(array.len).bytes(b"]")
            }
        }
    }

    const fn extent(self, extent: Option<usize>) -> Self {
        match extent {
            Some(extent) => self.number(extent),
            None => self.bytes(b"_"),
        }
    }

    pub(super) const fn outline(mut self, shape: &Outline) -> Self {
        self = self.bytes(b"[");
        let mut axis = 0;
        while axis < shape.rank() {
            if axis > 0 {
                self = self.bytes(b", ");
            }
            self = match shape.labels[axis] {
                Some(label) => self.bytes(label.as_bytes()),
                None => self.extent(shape.extents[axis]),
            };
            axis += 1;
        }
        self.bytes(b"]")
    }
}

/// Picks how a value is written by its type, which a trait cannot do in `const` code.
pub struct Part<T>(pub T);

macro_rules! parts {
    ($($ty:ty => |$message:ident, $value:ident| $body:expr;)*) => {$(
        impl Part<$ty> {
            /// Appends the value.
            pub const fn after(self, $message: Message) -> Message {
                let $value = self.0;
                $body
            }
        }
    )*};
}

parts! {
    &str => |message, text| message.bytes(text.as_bytes());
    usize => |message, number| message.number(number);
    Option<usize> => |message, extent| message.extent(extent);
    Outline => |message, shape| message.outline(&shape);
    DType => |message, dtype| message.dtype(dtype);
    Message => |message, other| message.bytes(other.as_str().as_bytes());
    bool => |message, flag| message.bytes(if flag { b"true" } else { b"false" });
    i128 => |message, number| {
        message.bytes(if number < 0 { b"-" } else { b"" }).number(number.unsigned_abs() as usize)
    };
}

/// The first number that occurs twice.
pub const fn repeated(axes: &[usize]) -> Option<usize> {
    let mut later = 0;
    while later < axes.len() {
        let mut earlier = 0;
        while earlier < later {
            if axes[earlier] == axes[later] {
                return Some(axes[later]);
            }
            earlier += 1;
        }
        later += 1;
    }
    None
}
