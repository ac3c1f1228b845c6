//! The layout check that `#[derive(Element)]` runs at compile time.

/// A message put together in a constant, where `format!` does not work.
pub struct Fault {
    bytes: [u8; 512],
    len: usize,
}

impl Fault {
    const EMPTY: Self = Self { bytes: [0; 512], len: 0 };

    /// Appends `text`, unless there is no room for it.
    const fn text(mut self, text: &str) -> Self {
        let room = self.bytes.split_at_mut(self.len).1;
        if let Some((room, _)) = room.split_at_mut_checked(text.len()) {
            room.copy_from_slice(text.as_bytes());
            self.len += text.len();
        }
        self
    }

    const fn number(self, number: usize) -> Self {
        let this = if number < 10 { self } else { self.number(number / 10) };
        this.text("0123456789".split_at(number % 10).1.split_at(1).0)
    }

    /// The message.
    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

/// Describes the gap that follows field `at` of `T`, given the offset and size of each field.
///
/// If no field has a fault, the fields lie end to end, in order, and fill `T`.
pub const fn padding_after<T>(fields: &[(usize, usize)], at: usize, place: &str) -> Option<Fault> {
    let (offset, size) = fields[at];
    // A zero-sized field covers nothing, and `repr(transparent)` may put it anywhere.
    let first = next_start::<T>(fields, 0);
    if size == 0 && first == 0 {
        return None;
    }
    let (end, next) = (offset + size, next_start::<T>(fields, at + 1));
    if first != 0 || next < end {
        return Some(Fault::EMPTY.text(place).text(" is not where `#[repr(C)]` puts it"));
    }
    if next == end {
        return None;
    }
    let bytes =
        Fault::EMPTY.number(next - end).text(if next - end == 1 { " byte" } else { " bytes" });
    let fault = bytes.text(" of padding after ").text(place).text(", at offset ").number(end);
    Some(fault.text("; add a field of type `[u8; ").number(next - end).text("]` there"))
}

/// Where the first field from `at` on that has a size starts, or else where `T` ends.
const fn next_start<T>(fields: &[(usize, usize)], mut at: usize) -> usize {
    while at < fields.len() {
        if fields[at].1 != 0 {
            return fields[at].0;
        }
        at += 1;
    }
    size_of::<T>()
}

#[cfg(test)]
mod tests {
    use super::*;

    // As when an attribute macro takes the `repr` away after the derive has read it.
    #[test]
    fn reordered_fields_are_a_fault() {
        let fault = padding_after::<[u8; 8]>(&[(4, 2), (0, 4), (6, 2)], 0, "field `a`").unwrap();
        assert_eq!(fault.as_str(), "field `a` is not where `#[repr(C)]` puts it");
    }
}
