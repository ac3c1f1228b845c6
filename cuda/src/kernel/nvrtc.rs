//! The NVRTC library, loaded on first use.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use super::source::Source;
use super::{Arch, KernelError};
use crate::toolkit::{Component, Headers, Version};

const NVRTC: Component = Component {
    variable: "TENSPAN_NVRTC",
    file: if cfg!(windows) { "nvrtc64_*0_0.dll" } else { "libnvrtc.so.*" },
    companion: if cfg!(windows) { "nvrtc-builtins64_*" } else { "libnvrtc-builtins.so.*" },
};

/// What the compiler made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Binary {
    /// A cubin; or PTX, if the GPU is newer than the compiler or than the source asks for.
    pub image: Vec<u8>,
    /// The symbol of each name expression, in their order.
    pub symbols: Vec<CString>,
}

type Handle = *mut c_void;
type Text = *const c_char;

macro_rules! api {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[expect(non_snake_case, reason = "the fields are named after the symbols")]
        struct Api {
            $($name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
            nvrtcGetErrorString: unsafe extern "C" fn(c_int) -> Text,
            _library: Library,
        }

        impl Api {
            fn bind(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of nvrtc.h, and the library lives beside the pointers.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        nvrtcGetErrorString: *library.get(b"nvrtcGetErrorString")?,
                        _library: library,
                    })
                }
            }
        }
    };
}

api! {
    nvrtcVersion(*mut c_int, *mut c_int);
    nvrtcGetNumSupportedArchs(*mut c_int);
    nvrtcGetSupportedArchs(*mut c_int);
    nvrtcCreateProgram(*mut Handle, Text, Text, c_int, *const Text, *const Text);
    nvrtcDestroyProgram(*mut Handle);
    nvrtcAddNameExpression(Handle, Text);
    nvrtcCompileProgram(Handle, c_int, *const Text);
    nvrtcGetLoweredName(Handle, Text, *mut Text);
    nvrtcGetProgramLogSize(Handle, *mut usize);
    nvrtcGetProgramLog(Handle, *mut c_char);
    nvrtcGetCUBINSize(Handle, *mut usize);
    nvrtcGetCUBIN(Handle, *mut c_char);
    nvrtcGetPTXSize(Handle, *mut usize);
    nvrtcGetPTX(Handle, *mut c_char);
}

/// The compiler. Any number of threads may use it at once.
pub(crate) struct Nvrtc {
    api: Api,
    version: Version,
    archs: Vec<Arch>,
    headers: Option<Headers>,
}

impl Nvrtc {
    /// The process's compiler.
    pub fn get() -> Result<&'static Self, KernelError> {
        static LOADED: OnceLock<Result<Nvrtc, String>> = OnceLock::new();
        let loaded = LOADED.get_or_init(|| NVRTC.load(Self::bind));
        loaded.as_ref().map_err(|reason| KernelError::NoCompiler { reason: reason.clone() })
    }

    fn bind(library: Library) -> Result<(Self, Version), libloading::Error> {
        let (api, mut major, mut minor, mut count) = (Api::bind(library)?, 0, 0, 0);
        // SAFETY: each call writes the integers it is given, and `archs` has the length asked for.
        let archs = unsafe {
            (api.nvrtcVersion)(&mut major, &mut minor);
            (api.nvrtcGetNumSupportedArchs)(&mut count);
            let mut archs = vec![0; count as usize];
            (api.nvrtcGetSupportedArchs)(archs.as_mut_ptr());
            archs.into_iter().map(|arch| Arch(arch as u32)).collect()
        };
        let version = Version { major: major as u32, minor: minor as u32 };
        let headers = Headers::find(version, api.nvrtcVersion as *const c_void);
        Ok((Self { api, version, archs, headers }, version))
    }

    /// All about this compiler that decides its output.
    pub fn identity(&self) -> String {
        format!("{} {:?}", self.version, self.headers)
    }

    /// Compiles `source`, and instantiates and looks up each C++ expression in `names`.
    pub fn compile(
        &self,
        source: &Source,
        names: &[String],
        arch: Arch,
    ) -> Result<Binary, KernelError> {
        let compiled = self.compile_with_headers(source, names, arch);
        if compiled.is_err()
            && arch < Arch::OLDEST
            && self.compile_with_headers(source, names, Arch::OLDEST).is_ok()
        {
            arch.expect_at_least(Arch::OLDEST, source.file())?;
        }
        compiled
    }

    /// Only source that misses a header gets the toolkit's. So they never hide the user's own, and
    /// cost other source no time.
    fn compile_with_headers(
        &self,
        source: &Source,
        names: &[String],
        arch: Arch,
    ) -> Result<Binary, KernelError> {
        let (file, log) = match self.compile_once(source, names, arch) {
            Err(KernelError::Compile { file, log }) if log.contains("open source file") => {
                (file, log)
            }
            other => return other,
        };
        let Some(headers) = &self.headers else {
            let log =
                format!("{log}\nNo CUDA toolkit's headers were found; CUDA_PATH can name one.");
            return Err(KernelError::Compile { file, log });
        };
        let mut source = headers.options().into_iter().fold(source.clone(), Source::option);
        let is_users = |(name, text): (_, _)| (name != "tenspan.cuh").then_some(text);
        let mut texts = source.headers().filter_map(is_users).chain([source.code()]);
        let uses_mdspan = texts.any(|text| text.contains("mdspan"));
        drop(texts);
        if !uses_mdspan {
            // `tenspan.cuh` would now find that header, which takes a second to compile.
            source = source.option("-DTENSPAN_NO_MDSPAN");
        }
        self.compile_once(&source, names, arch)
    }

    /// The option to add for this GPU, unless the source has its own, and whether to take PTX.
    fn target(&self, source: &Source, arch: Arch) -> Result<(Option<String>, bool), KernelError> {
        if let Some(&name) = source.option_values("-arch", "--gpu-architecture").last() {
            let asked = Arch::parse(name).unwrap_or(arch);
            arch.expect_at_least(asked, &format!("-arch={name}"))?;
            // A cubin runs only on its own generation.
            return Ok((None, !name.starts_with("sm_") || asked.major() != arch.major()));
        }
        let oldest = self.archs.iter().copied().min().unwrap_or(arch);
        arch.expect_at_least(oldest, &format!("NVRTC {}", self.version))?;
        // The driver can finish PTX for a GPU that this compiler does not know.
        let known = self.archs.iter().copied().filter(|&known| known <= arch).max().unwrap_or(arch);
        let kind = if known == arch { "sm" } else { "compute" };
        Ok((Some(format!("--gpu-architecture={kind}_{}", known.0)), known != arch))
    }

    fn compile_once(
        &self,
        source: &Source,
        names: &[String],
        arch: Arch,
    ) -> Result<Binary, KernelError> {
        let (target, as_ptx) = self.target(source, arch)?;
        let options = c_strings("option", source.options().chain(target.as_deref()))?;
        let names = c_strings("kernel name", names.iter().map(String::as_str))?;

        let program = Program::new(&self.api, source)?;
        let api = &self.api;
        for name in &names {
            // SAFETY: the program is alive and the name ends in a zero.
            let status = unsafe { (api.nvrtcAddNameExpression)(program.handle, name.as_ptr()) };
            program.check(status)?;
        }
        let options = pointers(&options);
        // SAFETY: the program is alive, and `options` holds that many C strings.
        program.check(unsafe {
            (api.nvrtcCompileProgram)(program.handle, options.len() as c_int, options.as_ptr())
        })?;
        let image = match as_ptx {
            true => program.output(api.nvrtcGetPTXSize, api.nvrtcGetPTX),
            false => program.output(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN),
        };
        let symbols = names.iter().map(|name| program.symbol(name)).collect::<Result<_, _>>()?;
        Ok(Binary { image, symbols })
    }
}

/// One compilation.
struct Program<'a> {
    api: &'a Api,
    file: &'a str,
    handle: Handle,
}

impl<'a> Program<'a> {
    fn new(api: &'a Api, source: &'a Source) -> Result<Self, KernelError> {
        let file = c_string("file name", source.file())?;
        let code = c_string("source line", source.code())?;
        let names = c_strings("header name", source.headers().map(|(name, _)| name))?;
        let texts = c_strings("header line", source.headers().map(|(_, text)| text))?;
        let mut program = Self { api, file: source.file(), handle: ptr::null_mut() };
        // SAFETY: every string ends in a zero, both lists have that length, and NVRTC copies them.
        let status = unsafe {
            (api.nvrtcCreateProgram)(
                &mut program.handle,
                code.as_ptr(),
                file.as_ptr(),
                names.len() as c_int,
                pointers(&texts).as_ptr(),
                pointers(&names).as_ptr(),
            )
        };
        program.check(status).map(|()| program)
    }

    fn check(&self, status: c_int) -> Result<(), KernelError> {
        if status == 0 {
            return Ok(());
        }
        let log = self.output(self.api.nvrtcGetProgramLogSize, self.api.nvrtcGetProgramLog);
        let mut log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
        if log.is_empty() {
            // SAFETY: NVRTC gives a static C string for any status.
            let name = unsafe { CStr::from_ptr((self.api.nvrtcGetErrorString)(status)) };
            log = name.to_string_lossy().into_owned();
        }
        Err(KernelError::Compile { file: self.file.to_owned(), log })
    }

    /// Reads one of the outputs, through the pair of calls that gives its size and its bytes.
    fn output(
        &self,
        size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
        read: unsafe extern "C" fn(Handle, *mut c_char) -> c_int,
    ) -> Vec<u8> {
        let mut len = 0;
        // SAFETY: the handle is alive or null, which NVRTC refuses, leaving the length at zero.
        unsafe { size(self.handle, &mut len) };
        let mut bytes = vec![0u8; len];
        if len > 0 {
            // SAFETY: the buffer has the size that NVRTC asked for.
            unsafe { read(self.handle, bytes.as_mut_ptr().cast()) };
        }
        bytes
    }

    fn symbol(&self, name: &CStr) -> Result<CString, KernelError> {
        let mut symbol = ptr::null();
        // SAFETY: the program is alive and the name ends in a zero.
        self.check(unsafe {
            (self.api.nvrtcGetLoweredName)(self.handle, name.as_ptr(), &mut symbol)
        })?;
        // SAFETY: on success NVRTC gave a C string that lives as long as the program.
        Ok(unsafe { CStr::from_ptr(symbol) }.to_owned())
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or null, which NVRTC refuses.
        unsafe { (self.api.nvrtcDestroyProgram)(&mut self.handle) };
    }
}

fn c_string(what: &'static str, text: &str) -> Result<CString, KernelError> {
    CString::new(text).map_err(|_| {
        let line = text.lines().find(|line| line.contains('\0')).unwrap_or(text);
        KernelError::Text { what, text: line.chars().take(120).collect() }
    })
}

fn c_strings<'a>(
    what: &'static str,
    texts: impl Iterator<Item = &'a str>,
) -> Result<Vec<CString>, KernelError> {
    texts.map(|text| c_string(what, text)).collect()
}

fn pointers(strings: &[CString]) -> Vec<Text> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile(source: &Source, names: &[String]) -> Result<Binary, KernelError> {
        Nvrtc::get()?.compile(source, names, Arch(75))
    }

    #[test]
    fn a_template_becomes_a_cubin_and_a_symbol() {
        let code =
            "#include \"two.cuh\"\ntemplate <class T> __global__ void set(T* x) { *x = TWO; }";
        let source = Source::new(code).header("two.cuh", "#define TWO 2");
        let binary = compile(&source, &["set<float>".into()]).unwrap();
        assert!(binary.image.starts_with(b"\x7fELF"));
        assert_eq!(binary.symbols, [c"_Z3setIfEvPT_"]);
    }

    #[test]
    fn a_gpu_newer_than_the_compiler_gets_ptx() {
        let source = Source::new("__global__ void nothing() {}");
        let binary = Nvrtc::get().unwrap().compile(&source, &[], Arch(990)).unwrap();
        assert!(String::from_utf8(binary.image).unwrap().contains(".target sm_"));
    }

    #[test]
    fn the_source_may_choose_its_architecture() {
        let code = r#"__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }"#;
        let compile = |source: &Source, arch| Nvrtc::get()?.compile(source, &[], Arch(arch));
        let hopper = Source::new(code);
        assert!(matches!(compile(&hopper, 90), Err(KernelError::Compile { .. })));
        for option in ["-arch=sm_90a", "--gpu-architecture=sm_90a"] {
            let source = hopper.clone().option(option);
            assert!(compile(&source, 90).unwrap().image.starts_with(b"\x7fELF"));
            let expected = "the GPU is too old: it has compute capability 8.6, and -arch=sm_90a \
                            needs 9.0 or later";
            assert_eq!(compile(&source, 86).unwrap_err().to_string(), expected);
        }
        for option in ["-arch=sm_80", "-arch=compute_80"] {
            let ptx = compile(&Source::new("__global__ void k() {}").option(option), 90).unwrap();
            assert_eq!(Arch::of_ptx(&ptx.image), Some(Arch(80)));
        }
    }

    #[test]
    fn a_gpu_that_is_too_old_is_named() {
        let code = r#"__global__ void k(float* x) { asm("tanh.approx.f32 %0, %0;" : "+f"(*x)); }"#;
        for (arch, capability) in [(35, (3, 5)), (70, (7, 0))] {
            let error = Nvrtc::get().unwrap().compile(&Source::new(code), &[], Arch(arch));
            assert!(
                matches!(error, Err(KernelError::OldGpu { actual, .. }) if actual == capability)
            );
        }
    }

    #[test]
    fn a_zero_byte_does_not_cut_the_source_short() {
        let error = compile(&Source::new("int a;\nint b;\0 int c;"), &[]).unwrap_err();
        assert_eq!(error.to_string(), r#""int b;\0 int c;" is not a valid source line"#);
    }
}
