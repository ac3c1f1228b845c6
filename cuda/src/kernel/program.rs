//! A user's source, joined with the check of its kernel against a Rust signature.
//!
//! The user's text reaches the compiler as it is, so its line numbers hold. All that is generated
//! comes in through a header, and the check runs in the expression that names the kernel.

use std::fmt::Write;

use super::cpp::{Declarations, is_identifier, is_kernel_name};
use super::declared::Declared;
use super::written::Written;
use super::{Arch, KernelError, Source};

/// The text of `tenspan.cuh`, for a build with nvcc. [`Kernel::compile`](super::Kernel::compile)
/// supplies it unasked.
pub const HEADER: &str = include_str!("../../include/tenspan.cuh");
const SIGNATURE: &str = include_str!("../../include/signature.cuh");

/// How the compiler prints `_`.
const DYNAMIC: &str = "-9223372036854775808LL";

/// The file name under which the compiler reports the lines of a probe.
const PROBE: &str = "tenspan-probe";

pub(super) struct Program<'a> {
    pub source: Source,
    /// The one C++ expression that gives the checked kernel.
    pub names: [String; 1],
    kernel: &'a str,
    types: Vec<String>,
}

impl<'a> Program<'a> {
    pub fn new(source: Source, kernel: &'a str, list: &[Declared]) -> Result<Self, KernelError> {
        if !is_kernel_name(kernel) {
            return Err(KernelError::Text { what: "kernel name", text: kernel.to_owned() });
        }
        let mut declarations = Declarations::default();
        let types: Vec<_> = list.iter().map(|it| declarations.parameter(it)).collect();
        let mut rest = String::new();
        for (name, dtype) in source.aliases() {
            if !is_identifier(name) {
                return Err(KernelError::Text { what: "type name", text: name.to_owned() });
            }
            let _ = writeln!(rest, "using {name} = {};", declarations.spell(dtype));
        }
        for name in declarations.names() {
            let _ = writeln!(
                rest,
                "template <> constexpr bool tenspan::detail::record<{name}> = true;"
            );
        }
        let prelude = format!(
            "#include <tenspan.cuh>\n#include <tenspan/signature.cuh>\n{}{rest}\
             using tenspan_signature = ::tenspan::detail::Signature<{}>;\n",
            declarations.text(),
            types.join(", "),
        );
        let source = source
            .header("tenspan.cuh", HEADER)
            .header("tenspan/signature.cuh", SIGNATURE)
            .header("tenspan/generated.cuh", prelude)
            .option("--pre-include=tenspan/generated.cuh");
        let names = [format!("::tenspan_signature::tenspan_check(&{kernel})")];
        Ok(Self { source, names, kernel, types })
    }

    /// Restates a failure of the check, which the compiler reports as a trace through templates.
    pub fn explain(&self, error: KernelError, arch: Arch) -> KernelError {
        let KernelError::Compile { file, log } = error else { return error };
        let log = log.replace(DYNAMIC, "_");
        // After a mistake in the user's own lines, the check fails for no reason of its own.
        let first = log.lines().find(|line| line.contains("): error") || line.contains(" error: "));
        let ours =
            |line: &&str| line.starts_with("tenspan/sig") || line.starts_with("__nv_name_map");
        let mismatch = first.filter(ours).and_then(|first| self.mismatch(first, &log, arch));
        mismatch.unwrap_or(KernelError::Compile { file, log })
    }

    fn mismatch(&self, first: &str, log: &str, arch: Arch) -> Option<KernelError> {
        let kernel = self.kernel.to_owned();
        let written = Written::find(self.source.code(), self.kernel);
        if let Some(actual) = between(log, "[with CppCount=", ",") {
            let (expected, actual) = (self.types.len(), actual.parse().ok()?);
            return Some(KernelError::ParameterCount { kernel, expected, actual });
        }
        if let Some(found) = between(log, "Rust> [with Position=", ", Rust=") {
            let (position, cpp) = found.split_once(", Cpp=")?;
            let position: usize = position.parse().ok()?;
            let rust = short(self.types.get(position.checked_sub(1)?)?);
            let written = written.filter(|it| it.parameters.len() == self.types.len());
            let name = written.and_then(|it| it.parameter(position - 1).1);
            return Some(KernelError::Parameter { kernel, position, name, cpp: short(cpp), rust });
        }
        if !first.contains("no instance of overloaded function") {
            let reason = first.strip_prefix("__nv_name_map")?.split_once("error: ")?.1;
            let reason = reason.split(". Input name").next()?.to_owned();
            return Some(KernelError::Undefined {
                file: self.source.file().into(),
                kernel,
                reason,
            });
        }
        if let Some(written) = &written
            && let Some(at) = self.odd_one_out(written, arch)
        {
            let ((cpp, name), rust) = (written.parameter(at), short(&self.types[at]));
            return Some(KernelError::Parameter { kernel, position: at + 1, name, cpp, rust });
        }
        let (written, mut parameters) = (written.map_or(vec![], |it| it.parameters), String::new());
        for at in 0..self.types.len().max(written.len()) {
            let rust = self.types.get(at).map_or("nothing".into(), |it| format!("`{}`", short(it)));
            let cpp = written.get(at).map(|it| format!(", and `{it}` in C++")).unwrap_or_default();
            let _ = write!(parameters, "\n  parameter {} is {rust} in Rust{cpp}", at + 1);
        }
        Some(KernelError::NoInstance { kernel, parameters })
    }

    /// The last parameter of a template without which all the others fit.
    ///
    /// The compiler does not say where deduction failed. So this declares the template again with
    /// each parameter left out, one to a line, and sees which lines draw no error.
    fn odd_one_out(&self, written: &Written, arch: Arch) -> Option<usize> {
        let (count, template) = (self.types.len(), written.template.as_ref()?);
        if written.parameters.len() != count {
            return None;
        }
        let given = self.kernel.find('<').map_or("", |at| &self.kernel[at..]);
        let mut probes = format!("\n#line 1 \"{PROBE}\"\n");
        // The last line leaves none out. It must fail, or the mistake is in no parameter.
        for at in 0..=count {
            let without =
                |list: &[String]| [&list[..at], &list[count.min(at + 1)..]].concat().join(", ");
            let (cpp, rust) = (without(&written.parameters), without(&self.types));
            let header = template.needed_by(&cpp, given);
            let _ = writeln!(
                probes,
                "template <{header}class = void> __device__ int tenspan_{at}(void (*)({cpp})); \
                 static_assert(sizeof(tenspan_{at}{given}((void (*)({rust})) nullptr)));"
            );
        }
        let source = self.source.clone().inserted(template.start, &probes);
        let Err(KernelError::Compile { log, .. }) = super::compile(&source, &[], arch) else {
            return None;
        };
        let fails = |at: usize| log.contains(&format!("{PROBE}({}): error", at + 1));
        (0..count).rfind(|&at| !fails(at)).filter(|_| fails(count))
    }
}

fn between<'t>(text: &'t str, start: &str, end: &str) -> Option<&'t str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// A type as a kernel's author writes it, from its full name or the compiler's.
pub(super) fn short(full: &str) -> String {
    let mut text = full.replace("::tenspan::", "").replace("tenspan::", "");
    text = text.replace("elements::", "").replace("LL,", ",").replace("LL>", ">");
    if let Some((view, _)) = text.split_once(", detail::Axes<") {
        let view = view.strip_suffix(", RowMajor").unwrap_or(view);
        text = format!("{view}>").replace("Span<const ", "In<").replace("Span<", "Out<");
    }
    text
}
