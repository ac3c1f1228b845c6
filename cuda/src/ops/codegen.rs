//! A formula as CUDA C++. No text of a user's appears in it.

use std::fmt::Write;

use tenspan::DType;
use tenspan::backend::{Function, Id, Twin};

use super::formula::{CONSTANT_ALIGN, Formula, Step, Type};

/// The name of a function's body for floats, or for the other scalars.
fn body_name(function: Function, is_float: bool) -> String {
    format!("{}_of_{}", function.row().name, if is_float { "floats" } else { "integers" })
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Scalar(dtype) if dtype.is_float())
}

/// A fold of `item` to `output`, as a type.
pub(super) fn fold_type(twin: Twin, item: Type, output: Type) -> String {
    format!("{}<{item}, {output}>", twin.name)
}

/// Fails to compile unless the planner is right about the size of a fold's totals.
pub(super) fn total_check(fold: &str, twin: Twin) -> String {
    format!("static_assert(sizeof({fold}::Total) == {}, \"unlike its twin\");", twin.total_bytes)
}

impl Formula {
    /// The struct of the constants, and the bodies of the functions that occur.
    pub fn declarations(&self) -> String {
        let mut text = "struct Constants {".to_owned();
        for (id, value) in self.values().filter(|(_, value)| value.step == Step::Constant) {
            let _ = write!(text, " alignas({CONSTANT_ALIGN}) {} c{};", value.ty, id.index());
        }
        text += " };\n";
        let mut known = Vec::new();
        for (_, value) in self.values() {
            let Step::Apply(function) = value.step else { continue };
            let (row, is_float) = (function.row(), is_float(self[value.args[0]].ty));
            if known.contains(&(function, is_float)) {
                continue;
            }
            known.push((function, is_float));
            let body =
                row.cuda[usize::from(!is_float)].expect("the method's bound gives it a body");
            let (name, result) =
                (body_name(function, is_float), if row.is_test { "bool" } else { "T" });
            let (parameters, widened) = match (row.arguments, row.takes_count) {
                (1, _) => ("", ""),
                (_, true) => (", i32 b", ""),
                (_, false) => (", E stored_b", ", b = widen(stored_b)"),
            };
            let _ = writeln!(
                text,
                "template <class E, class T = Computed<E>> DEVICE {result} {name}(E stored_a{parameters}) \
                 {{ const T a = widen(stored_a){widened}; return {result}({body}); }}"
            );
        }
        text
    }

    /// The expression for a value that is neither an operand nor a fold. `name` spells its arguments.
    pub fn expression(&self, id: Id, name: impl Fn(Id) -> String) -> String {
        let (ty, args) = (self[id].ty, &self[id].args);
        let arg = |at: usize| name(args[at]);
        match self[id].step {
            Step::Constant => format!("constants.c{}", id.index()),
            Step::Cast => format!("cast<{ty}>({})", arg(0)),
            Step::Philox { is_high } => format!("philox<{is_high}>({}, {})", arg(0), arg(1)),
            Step::Select => format!("pick<{ty}>(widen({}), {}, {})", arg(0), arg(1), arg(2)),
            Step::Apply(function) => {
                // A mask is computed as 0 or 1, and the lowest bit of the result counts.
                let from = self[args[0]].ty;
                let bit = if from == Type::Scalar(DType::Mask) { " & 1" } else { "" };
                let arguments = (0..args.len()).map(arg).collect::<Vec<_>>().join(", ");
                format!("cast<{ty}>({}({arguments}){bit})", body_name(function, is_float(from)))
            }
            Step::Input | Step::Counter | Step::Fold(_) => unreachable!("a template supplies it"),
        }
    }

    /// For a formula with no fold, `COMPUTE(k)`: element `k` of the result, from `x0`, `x1` and on.
    pub fn computation(&self) -> String {
        let (mut parameters, mut arguments, mut body) =
            (String::new(), String::new(), String::new());
        let name = |id: Id| format!("v{}", id.index());
        for (id, value) in self.values() {
            let _ = match self.operand(id) {
                Some(input) => {
                    let _ = write!(parameters, ", {} {}", value.ty, name(id));
                    write!(arguments, ", x{input}.at[k]")
                }
                None => writeln!(
                    body,
                    "    const {} {} = {};",
                    value.ty,
                    name(id),
                    self.expression(id, name)
                ),
            };
        }
        let (ty, result) = (self[self.result()].ty, name(self.result()));
        format!(
            "typedef {ty} Value;\n\
             DEVICE Value value_of(const Constants& constants{parameters}) {{\n{body}    return {result};\n}}\n\
             #define COMPUTE(k) value_of(constants{arguments})"
        )
    }
}
