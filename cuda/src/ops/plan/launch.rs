//! One launch: its kernel's text, its grid and its parameters.

use std::fmt::{Display, Write};

use tenspan::backend::bytes_of;
use tenspan::{Element, MAX_RANK};

use super::Folding;
use super::nest::{Axis, Operand};
use crate::kernel::Source;
use crate::ops::codegen::total_check;
use crate::ops::formula::{Formula, Type};

/// How a thread reads its elements of one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    /// Adjacent and aligned: one load.
    Packed,
    /// Adjacent, and last first.
    Reversed,
    /// Adjacent at any alignment: two aligned loads, joined.
    Shifted,
    /// One channel of adjacent, aligned pixels.
    Interleaved,
    /// One element for all.
    Same,
    /// One load for each.
    Scattered,
    /// One load for each, from shared memory whose lines are permuted.
    Swizzled,
    /// Adjacent, from a flat copy in shared memory.
    Staged,
    /// No load: the address is the value.
    Counter,
}

/// What a pointer parameter is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ops) enum Base {
    /// The address of the task's operand with this number.
    Operand(usize),
    Scratch,
    Zero,
}

/// The text that specialises a template. Equal texts are one kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::ops) struct Code {
    template: &'static str,
    text: String,
}

macro_rules! headers {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../kernels/", $name)))),*] };
}

pub(in crate::ops) const HEADERS: &[(&str, &str)] = &headers![
    "access.cuh",
    "compress.cuh",
    "direct.cuh",
    "element.cuh",
    "fits.cuh",
    "folds.cuh",
    "functions.cuh",
    "histogram.cuh",
    "keys.cuh",
    "math.cuh",
    "order.cuh",
    "pad.cuh",
    "ptx.cuh",
    "radix.cuh",
    "random.cuh",
    "reduce.cuh",
    "rows.cuh",
    "scan.cuh",
    "search.cuh",
    "segments.cuh",
    "sort.cuh",
    "stage.cuh",
    "take.cuh",
    "tile.cuh",
    "top.cuh",
    "walk.cuh",
    "warp.cuh"
];

impl Code {
    pub fn new(template: &'static str) -> Self {
        Self { template, text: String::new() }
    }

    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        let _ = writeln!(self.text, "#define {name} {value}");
        self
    }

    pub fn line(mut self, line: impl Display) -> Self {
        let _ = writeln!(self.text, "{line}");
        self
    }

    pub(super) fn folding(self, folding: &Folding, output: Type) -> Self {
        self.line(format_args!("typedef {} Fold;\ntypedef {output} Output;", folding.name))
            .line(total_check("Fold", folding.twin))
    }

    /// Adds the formula's declarations, and its inputs with an access for each.
    pub(super) fn inputs(mut self, formula: &Formula, accesses: &[Access]) -> Self {
        let mut inputs = String::new();
        for (index, (ty, access)) in formula.inputs().zip(accesses).enumerate() {
            self = self.line(format_args!("typedef {} Input{index};", ty.unwrap_or(Type::U64)));
            let _ = write!(inputs, " EACH({index}, Input{index}, {access:?})");
        }
        self.line(formula.declarations())
            .define("INPUT_COUNT", accesses.len())
            .define("INPUTS(EACH)", inputs)
    }

    /// Adds what a template needs to run a formula with no fold.
    pub(super) fn formula(self, formula: &Formula, accesses: &[Access]) -> Self {
        self.inputs(formula, accesses).line(formula.computation())
    }

    #[cfg(test)]
    pub fn template(&self) -> &str {
        self.template
    }

    pub fn source(&self) -> Source {
        let Self { template, text } = self;
        let code = format!(
            "#include \"folds.cuh\"\n#include \"math.cuh\"\n#include \"random.cuh\"\n{text}#include \"{template}\"\n"
        );
        // A first use hashes each header, so it gets only those that it includes.
        let (mut pending, mut headers) = (vec![code.as_str()], Vec::new());
        while let Some(text) = pending.pop() {
            for rest in text.split("#include \"").skip(1) {
                let named = HEADERS.iter().find(|(name, _)| rest.starts_with(name));
                if let Some(header) = named.filter(|&it| !headers.contains(it)) {
                    headers.push(*header);
                    pending.push(header.1);
                }
            }
        }
        let source = Source::new(code).named("tenspan_op.cu");
        headers.into_iter().fold(source, |source, (name, text)| source.header(name, text))
    }
}

/// Every kernel takes a header, a record for each operand, its pointers and the constants.
#[derive(Debug)]
pub(in crate::ops) struct Launch {
    pub code: Code,
    pub blocks: [u32; 2],
    pub threads: u32,
    pub shared: u32,
    pub header: Vec<u8>,
    pub records: Vec<u8>,
    pub pointers: Vec<(Base, isize)>,
}

impl Launch {
    pub fn new(
        code: Code,
        (blocks, threads): (usize, usize),
        header: &impl Element,
        records: &[impl Element],
        operands: &[Operand],
    ) -> Self {
        Self {
            code: code.define("THREADS", threads).define("POINTER_COUNT", operands.len()),
            // The driver refuses the saturated count.
            blocks: [blocks.try_into().unwrap_or(u32::MAX), 1],
            threads: threads as u32,
            shared: 0,
            header: bytes_of(header).to_vec(),
            records: records.iter().flat_map(bytes_of).copied().collect(),
            pointers: operands.iter().map(|operand| (operand.base, operand.offset)).collect(),
        }
    }
}

/// `Divisor` in `access.cuh`.
#[derive(Clone, Copy, Debug, Default, Element)]
#[repr(C)]
pub(super) struct Divisor {
    pub value: u32,
    pub magic: u32,
    pub shift: u32,
}

impl Divisor {
    /// A value from 2^31 on gives a divisor that must not be used.
    pub fn new(value: usize) -> Self {
        let value = value.clamp(1, 1 << 31) as u64;
        let shift = value.next_power_of_two().ilog2();
        let magic = (((1 << shift) - value) << 32) / value + 1;
        Self { value: value as u32, magic: magic as u32, shift }
    }
}

/// `Nest` in `access.cuh`.
#[derive(Clone, Copy, Element)]
#[repr(C)]
pub(in crate::ops) struct WideNest {
    count: u64,
    extents: [u64; MAX_RANK],
    divisors: [Divisor; MAX_RANK],
    rank: u64,
}

impl WideNest {
    pub fn new(axes: &[Axis]) -> Self {
        let extents = || axes.iter().map(|axis| axis.extent);
        Self {
            count: extents().product::<usize>() as u64,
            extents: padded(extents().map(|extent| extent as u64)),
            divisors: padded(extents().map(Divisor::new)),
            rank: axes.len() as u64,
        }
    }
}

/// The items, then defaults.
pub(in crate::ops) fn padded<T: Default, const N: usize>(
    items: impl IntoIterator<Item = T>,
) -> [T; N] {
    let mut items = items.into_iter().fuse();
    let array = std::array::from_fn(|_| items.next().unwrap_or_default());
    assert!(items.next().is_none(), "a plan has more axes than its kernel");
    array
}
