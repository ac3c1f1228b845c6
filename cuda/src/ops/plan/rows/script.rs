//! The part of `rows.cuh` that follows from the formula: what is computed in which crossing of a row.

use std::fmt::Write;

use tenspan::backend::{Id, Stages, ValueSet};

use crate::ops::codegen::{fold_type, total_check};
use crate::ops::formula::Formula;
use crate::ops::plan::launch::Access;

/// A formula with folds, and when each of its values can be computed.
pub struct Script<'a> {
    formula: &'a Formula,
    stages: Stages,
    /// Whether the result is one value for each row.
    per_row: bool,
}

impl<'a> Script<'a> {
    /// `moves` tells whether an operand changes along a row.
    pub fn new(formula: &'a Formula, per_row: bool, moves: impl Fn(usize) -> bool) -> Self {
        let stages = Stages::new(formula.values().map(|(id, value)| {
            (
                id.index(),
                &value.args[..],
                value.twin().is_some(),
                formula.operand(id).is_some_and(&moves),
            )
        }));
        Self { formula, stages, per_row }
    }

    /// The size of each fold's total.
    pub fn totals(&self) -> impl Iterator<Item = usize> {
        self.formula.values().filter_map(|(_, value)| Some(value.twin()?.total_bytes))
    }

    /// The rounds of folds.
    pub fn rounds(&self) -> usize {
        self.stages.after(self.formula.result())
    }

    /// The folds that end with this round.
    fn folds(&self, round: usize) -> impl Iterator<Item = Id> + Clone {
        let folds = self.formula.values().filter(|(_, value)| value.twin().is_some());
        folds.map(|it| it.0).filter(move |&id| self.stages.after(id) == round + 1)
    }

    /// The values along the row that a round needs.
    fn needs(&self, round: usize) -> ValueSet {
        let mut needs: ValueSet = self.folds(round).map(|id| self.formula[id].args[0]).collect();
        if round == self.rounds() {
            needs.insert(self.formula.result());
        }
        for (id, value) in self.formula.values().rev() {
            if needs.contains(id) && self.stages.along.contains(id) {
                value.args.iter().for_each(|&arg| _ = needs.insert(arg));
            }
        }
        needs.iter().filter(|&id| self.stages.along.contains(id)).collect()
    }

    /// The most 32-bit registers that one element of a held row takes between two rounds.
    /// `is_early` tells whether an operand is read before the first.
    pub fn held_words(&self, is_early: impl Fn(usize) -> bool) -> usize {
        let early =
            self.formula.values().filter(|it| self.formula.operand(it.0).is_some_and(&is_early));
        let mut done: ValueSet = early.map(|it| it.0).collect();
        let words = (0..self.rounds()).map(|round| {
            self.needs(round).iter().for_each(|id| _ = done.insert(id));
            let is_later = |id: Id| match self.formula[id].twin() {
                Some(_) => self.stages.after(id) > round + 1,
                None => !done.contains(id),
            };
            let users = self.formula.values().filter(|it| is_later(it.0));
            let waiting: ValueSet =
                users.flat_map(|it| it.1.args.clone()).filter(|&id| done.contains(id)).collect();
            waiting.iter().map(|id| self.formula[id].ty.size().div_ceil(4)).sum()
        });
        words.max().unwrap_or(0).max(1)
    }

    /// The statements of `STAGES`. Each fold's tables take `cells` totals.
    pub fn text(
        &self,
        accesses: &[Access],
        holds: bool,
        cells: usize,
        is_early: impl Fn(usize) -> bool,
    ) -> String {
        let Self { formula, stages, .. } = self;
        let name = |id: Id| match stages.along.contains(id) {
            true => format!("v{}[h].at[k]", id.index()),
            false => format!("v{}.at[k % TOTALS]", id.index()),
        };
        let read = |id: Id, input: usize| {
            format!(
                "v{}[h] = me.read<{}, {:?}>({input}, base, h);",
                id.index(),
                formula[id].ty,
                accesses[input]
            )
        };
        let (mut lines, mut table, mut done) = (Vec::new(), 0, ValueSet::default());
        for id in stages.along.iter() {
            lines.push(format!(
                "Values<{}, VECTOR> v{}[HELD + EDGES];",
                formula[id].ty,
                id.index()
            ));
        }
        for round in 0..=self.rounds() {
            for (id, value) in formula.values() {
                if stages.along.contains(id) || value.twin().is_some() || stages.after(id) != round
                {
                    continue;
                }
                let (ty, at) = (value.ty, id.index());
                lines.push(match formula.operand(id) {
                    Some(input) => format!(
                        "const auto v{at} = me.read_rows<{ty}, {:?}>({input});",
                        accesses[input]
                    ),
                    None => format!(
                        "Values<{ty}, TOTALS> v{at}; EACH_ROW v{at}.at[k] = {};",
                        formula.expression(id, name)
                    ),
                });
            }
            let (folds, is_last) = (self.folds(round), round == self.rounds());
            if is_last && self.per_row {
                lines.push(format!("me.write_rows(v{});", formula.result().index()));
                break;
            }
            for id in folds.clone() {
                let (value, twin) = (&formula[id], formula[id].twin().expect("it is a fold"));
                let fold = fold_type(twin, formula[value.args[0]].ty, value.ty);
                lines.push(format!(
                    "{} Tally<{fold}, {table}> t{};",
                    total_check(&fold, twin),
                    id.index()
                ));
                table += (cells * twin.total_bytes).next_multiple_of(16);
            }

            // Large inputs are all asked for before the first is used, and small ones when needed.
            let (mut early, mut late, mut steps) = (String::new(), String::new(), String::new());
            let needs = self.needs(round);
            done = if holds { done } else { ValueSet::default() };
            for id in stages.along.iter() {
                let _ = match formula.operand(id) {
                    Some(input)
                        if is_early(input) && (holds || needs.contains(id)) && done.insert(id) =>
                    {
                        write!(early, " EACH_SLOT IF_PRESENT {}", read(id, input))
                    }
                    _ if !needs.contains(id) || !done.insert(id) => Ok(()),
                    Some(input) => write!(late, " {}", read(id, input)),
                    None => write!(steps, " {} = {};", name(id), formula.expression(id, name)),
                };
            }
            for id in folds.clone() {
                let _ = write!(steps, " t{}.add({}, h, k);", id.index(), name(formula[id].args[0]));
            }
            let mut end = "";
            if is_last {
                late += " Values<Output, VECTOR> results;";
                let _ = write!(steps, " results.at[k] = {};", name(formula.result()));
                end = " me.write(base, h, results);";
            }
            let each = |call: &str| {
                folds.clone().map(|id| format!("t{}.{call}; ", id.index())).collect::<String>()
            };
            let (open, close) = (each("open(h)"), each("close()"));
            let slot = format!("{open}IF_PRESENT {{{late} EACH_ELEMENT {{{steps} }}{end} }}");
            lines.push(format!("EACH_PASS({early} EACH_SLOT {{ {slot} }} {close})"));
            if !is_last {
                lines.push(format!(
                    "{}meet_block({}); {}meet_cluster();",
                    each("tell_block(me)"),
                    round == 0,
                    each("tell_cluster(me)")
                ));
                lines.extend(folds.map(|id| {
                    format!("const auto v{0} = t{0}.finish<{1}>(me);", id.index(), formula[id].ty)
                }));
            }
        }
        lines.join(" \\\n    ")
    }
}
