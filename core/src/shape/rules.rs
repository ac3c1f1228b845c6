//! What is proved when a program is built, and the message for each failure.
//!
//! An operation with a `try_` twin cannot fail at run time, so its rule also refuses extents that
//! are not constant.

use super::message::{Message, repeated};
use super::{Broadcast, Outline, Shape};
use crate::__message as message;

/// `None` if the rule holds.
pub type Verdict = Option<Message>;

/// Stops the build unless the rule holds. The error names only the immediate caller, so the `const`
/// block that calls this goes directly into the public function.
#[track_caller]
pub const fn prove(verdict: Verdict) {
    if let Some(message) = verdict {
        message.fail()
    }
}

/// The result of a `try_` twin whose rule was proved. What is left is a run-time index that is out
/// of range, or a size that overflows.
#[inline(always)]
#[track_caller]
pub fn proved<T>(result: crate::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => error.raise(),
    }
}

const fn unknown(op: &str, shape: Outline) -> Verdict {
    Some(message!(
        "`",
        op,
        "` on the shape ",
        shape,
        " depends on run-time values: call `try_",
        op,
        "`"
    ))
}

/// Constants that meet, aligned from the right, are equal unless one is in the given `Unit` masks.
const fn clash(a: Outline, a_units: u8, b: Outline, b_units: u8) -> bool {
    let mut back = 1;
    while back <= a.rank() && back <= b.rank() {
        let (i, j) = (a.rank() - back, b.rank() - back);
        if let (Some(x), Some(y)) = (a.extent(i), b.extent(j))
            && x != y
            && (a_units >> i | b_units >> j) & 1 == 0
        {
            return true;
        }
        back += 1;
    }
    false
}

pub const fn operands(a: Outline, b: Outline) -> Verdict {
    if clash(a, a.units(), b, b.units()) {
        return Some(message!("cannot broadcast the shapes ", a, " and ", b, " together"));
    }
    None
}

pub const fn three_operands<A: Shape + Broadcast<B>, B: Shape, C: Shape>() -> Verdict {
    match operands(A::OUTLINE, B::OUTLINE) {
        None => operands(<A as Broadcast<B>>::Output::OUTLINE, C::OUTLINE),
        verdict => verdict,
    }
}

pub const fn assign(value: Outline, target: Outline) -> Verdict {
    if clash(value, value.units(), target, 0) {
        return Some(message!(
            "cannot assign a value of shape ",
            value,
            " to a destination of shape ",
            target
        ));
    }
    None
}

pub const fn same(a: Outline, b: Outline) -> Verdict {
    if clash(a, 0, b, 0) { Some(message!("the shapes ", a, " and ", b, " differ")) } else { None }
}

pub const fn concat(a: Outline, b: Outline, axis: Option<usize>) -> Verdict {
    match axis {
        Some(axis) if clash(a, 1 << axis, b, 0) => {
            Some(message!("cannot join the shapes ", a, " and ", b, " along axis ", axis))
        }
        _ => None,
    }
}

pub const fn into_shape(from: Outline, to: Outline) -> Verdict {
    if clash(from, 0, to, 0) {
        return same(from, to);
    }
    let mut axis = 0;
    while axis < to.rank() {
        if to.extent(axis).is_some() && from.extent(axis).is_none() {
            return unknown("into_shape", from);
        }
        axis += 1;
    }
    None
}

/// NumPy's rule, as far as the constants tell.
pub const fn stretch(from: Outline, to: Outline) -> Verdict {
    let (added, mut axis) = (to.rank().saturating_sub(from.rank()), 0);
    while axis < from.rank() {
        if let (Some(x), Some(y)) = (from.extent(axis), to.extent(added + axis))
            && x != 1
            && x != y
        {
            return Some(message!("cannot broadcast the shape ", from, " to ", to));
        }
        axis += 1;
    }
    None
}

pub const fn broadcast(from: Outline, to: Outline) -> Verdict {
    if let Some(message) = stretch(from, to) {
        return Some(message);
    }
    let (added, mut axis) = (to.rank().saturating_sub(from.rank()), 0);
    while axis < from.rank() {
        match (from.extent(axis), to.extent(added + axis)) {
            (Some(1), _) | (Some(_), Some(_)) => axis += 1,
            _ => return unknown("broadcast", from),
        }
    }
    None
}

/// `given` is the product of the extents of `to` that are not inferred.
pub const fn reshape(
    op: &str,
    from: Outline,
    to: Outline,
    given: Option<usize>,
    inferred: usize,
) -> Verdict {
    let verb = if matches!(op.as_bytes(), b"into_reshaped") { "reshape" } else { op };
    match (from.count(), given, inferred.count_ones()) {
        (_, _, 2..) => Some(message!("cannot ", verb, " to ", to, ": only one extent can be `_`")),
        (_, Some(1), 1) => None,
        (Some(count), Some(given), 0) if count != given => Some(message!(
            "cannot ",
            verb,
            " ",
            from,
            " (",
            count,
            " elements) to ",
            to,
            " (",
            given,
            " elements)"
        )),
        (Some(count), Some(given), 1) if given == 0 || count % given != 0 => Some(message!(
            "cannot ",
            verb,
            " ",
            from,
            " (",
            count,
            " elements) to ",
            to,
            ": ",
            given,
            " does not divide ",
            count
        )),
        (Some(_), Some(_), _) => None,
        _ => unknown(op, from),
    }
}

pub const fn distinct(axes: &[usize], shape: Outline) -> Verdict {
    match repeated(axes) {
        Some(axis) => Some(message!("axis ", axis, " of the shape ", shape, " is listed twice")),
        None => None,
    }
}

pub const fn reorder(order: &[usize], shape: Outline, in_place: bool) -> Verdict {
    if in_place {
        return Some(message!(
            "`update` cannot reorder the axes of its destination of shape ",
            shape,
            ": it would read what it has written; `eval` the reordered values first"
        ));
    }
    distinct(order, shape)
}

pub const fn in_order(shape: Outline, first: usize, last: usize) -> Verdict {
    if first > last {
        return Some(message!(
            "cannot flatten the shape ",
            shape,
            " from axis ",
            first,
            " back to axis ",
            last
        ));
    }
    None
}

const fn extent(shape: Outline, axis: Option<usize>) -> Option<usize> {
    match axis {
        Some(axis) => shape.extent(axis),
        None => None,
    }
}

/// A run-time index is checked when it is used.
pub const fn index(shape: Outline, axis: Option<usize>, index: Option<usize>) -> Verdict {
    match (extent(shape, axis), index) {
        (Some(extent), Some(index)) if index >= extent => Some(message!(
            "index ",
            index,
            " is out of range for axis ",
            axis,
            " of the shape ",
            shape
        )),
        _ => None,
    }
}

pub const fn range(
    op: &str,
    shape: Outline,
    axis: Option<usize>,
    start: Option<usize>,
    len: Option<usize>,
) -> Verdict {
    let (Some(extent), Some(start), Some(len)) = (extent(shape, axis), start, len) else {
        return unknown(op, shape);
    };
    if start > extent || len > extent - start {
        return Some(message!(
            op,
            ": ",
            start,
            "..",
            start.saturating_add(len),
            " is out of range for axis ",
            axis,
            " of the shape ",
            shape
        ));
    }
    None
}

pub const fn remove_axis(shape: Outline, axis: Option<usize>) -> Verdict {
    match extent(shape, axis) {
        Some(1) => None,
        Some(extent) => Some(message!(
            "cannot remove axis ",
            axis,
            " of the shape ",
            shape,
            ": its extent is ",
            extent,
            ", not 1"
        )),
        None => unknown("remove_axis", shape),
    }
}

pub const fn tiles(shape: Outline, tile: Outline) -> Verdict {
    let mut axis = 0;
    while axis < shape.rank() {
        match (shape.extent(axis), tile.extent(axis)) {
            (_, Some(1)) => {}
            (Some(extent), Some(size)) if size != 0 && extent % size == 0 => {}
            (Some(extent), Some(size)) => {
                return Some(message!(
                    "cannot cut the shape ",
                    shape,
                    " into tiles of ",
                    tile,
                    ": ",
                    size,
                    " does not divide ",
                    extent,
                    "; `chunks` gives the remainder"
                ));
            }
            _ => return unknown("tiles", shape),
        }
        axis += 1;
    }
    None
}

/// A run-time extent is checked with the tile's index.
pub const fn tile(shape: Outline, tile: Outline) -> Verdict {
    let mut axis = 0;
    while axis < shape.rank() {
        if let (Some(extent), Some(size)) = (shape.extent(axis), tile.extent(axis))
            && (size == 0 || size > extent)
        {
            return Some(message!("the shape ", shape, " holds no tile of ", tile));
        }
        axis += 1;
    }
    None
}

pub const fn chunks(shape: Outline, size: Option<usize>) -> Verdict {
    match size {
        Some(0) => Some(message!("cannot cut the shape ", shape, " into chunks of 0")),
        Some(_) => None,
        None => unknown("chunks", shape),
    }
}

pub const fn windows(
    shape: Outline,
    axis: Option<usize>,
    size: Option<usize>,
    step: Option<usize>,
) -> Verdict {
    let (Some(extent), Some(size), Some(step)) = (extent(shape, axis), size, step) else {
        return unknown("windows", shape);
    };
    if size == 0 || step == 0 || size > extent {
        return Some(message!(
            "axis ",
            axis,
            " of the shape ",
            shape,
            " has no windows of ",
            size,
            " with step ",
            step
        ));
    }
    None
}

/// The size and alignment of an element.
pub type Footprint = (usize, usize);

pub const fn footprint<T>() -> Footprint {
    (size_of::<T>(), align_of::<T>())
}

pub const fn unpack(whole: Footprint, part: Footprint, count: usize) -> Verdict {
    if part.0.saturating_mul(count) != whole.0 {
        return Some(message!(
            "cannot view an element of ",
            whole.0,
            " bytes as ",
            count,
            " of ",
            part.0,
            " bytes"
        ));
    }
    if part.1 > whole.1 {
        return Some(message!(
            "cannot view an element aligned to ",
            whole.1,
            " bytes as one aligned to ",
            part.1
        ));
    }
    None
}

pub const fn pack(
    shape: Outline,
    stride: Option<usize>,
    part: Footprint,
    whole: Footprint,
) -> Verdict {
    match (shape.extent(shape.rank() - 1), stride) {
        (Some(count), _) if part.0.saturating_mul(count) != whole.0 => Some(message!(
            "cannot pack the last axis of the shape ",
            shape,
            " (",
            count,
            " elements of ",
            part.0,
            " bytes) into an element of ",
            whole.0,
            " bytes"
        )),
        (Some(count), Some(stride)) if count > 1 && stride != part.0 => Some(message!(
            "cannot pack the last axis of the shape ",
            shape,
            ": it is not contiguous"
        )),
        (Some(_), Some(_)) if whole.1 <= part.1 => None,
        _ => unknown("pack", shape),
    }
}
