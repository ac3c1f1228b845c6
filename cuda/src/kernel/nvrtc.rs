//! The NVRTC library, loaded on first use.

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use super::KernelError;
use super::source::Source;

/// The names to try, newest first.
const FILES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"]
};

/// A compute capability, as its two digits run together: 90 for 9.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Arch(pub u32);

/// What the compiler made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Binary {
    /// A cubin; or PTX, if the GPU is newer than the compiler.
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
    version: (c_int, c_int),
    archs: Vec<c_int>,
}

impl Nvrtc {
    /// The process's compiler.
    pub fn get() -> Result<&'static Self, KernelError> {
        static NVRTC: OnceLock<Result<Nvrtc, KernelError>> = OnceLock::new();
        let load = || match std::env::var_os("TENSPAN_NVRTC") {
            Some(file) => Self::load(&[file]),
            None => Self::load(&FILES.iter().map(OsString::from).collect::<Vec<_>>()),
        };
        NVRTC.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn load(files: &[OsString]) -> Result<Self, KernelError> {
        let mut reasons = Vec::new();
        for file in files {
            // SAFETY: NVRTC's initialisers ask nothing of the process that loads it.
            match unsafe { Library::new(file) }.and_then(Api::bind) {
                Ok(api) => return Ok(Self::describe(api)),
                Err(error) => reasons.push(error.to_string()),
            }
        }
        Err(KernelError::NoCompiler { reason: reasons.join("; ") })
    }

    fn describe(api: Api) -> Self {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: each call writes the integers it is given, and `archs` has the length asked for.
        let archs = unsafe {
            (api.nvrtcVersion)(&mut major, &mut minor);
            (api.nvrtcGetNumSupportedArchs)(&mut count);
            let mut archs = vec![0; count as usize];
            (api.nvrtcGetSupportedArchs)(archs.as_mut_ptr());
            archs
        };
        Self { api, version: (major, minor), archs }
    }

    /// The major and minor version.
    pub fn version(&self) -> (c_int, c_int) {
        self.version
    }

    /// Compiles `source`, and instantiates and looks up each C++ expression in `names`.
    pub fn compile(
        &self,
        source: &Source,
        names: &[String],
        arch: Arch,
    ) -> Result<Binary, KernelError> {
        // The driver can finish PTX for a GPU that this compiler does not know.
        let nearest = self.archs.iter().map(|&known| known as u32).filter(|&known| known <= arch.0);
        let older = nearest.max().filter(|&known| known != arch.0);
        let target = match older {
            Some(known) => format!("--gpu-architecture=compute_{known}"),
            None => format!("--gpu-architecture=sm_{}", arch.0),
        };
        let options = c_strings("option", source.options().chain([target.as_str()]))?;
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
        let image = match older {
            Some(_) => program.output(api.nvrtcGetPTXSize, api.nvrtcGetPTX),
            None => program.output(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN),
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
    fn a_missing_library_is_named() {
        let message = Nvrtc::load(&["libnvrtc-absent.so".into()]).err().unwrap().to_string();
        assert!(message.contains("needs NVRTC") && message.contains("libnvrtc-absent.so"));
    }

    #[test]
    fn a_zero_byte_does_not_cut_the_source_short() {
        let error = compile(&Source::new("int a;\nint b;\0 int c;"), &[]).unwrap_err();
        assert_eq!(error.to_string(), r#""int b;\0 int c;" is not a valid source line"#);
    }
}
