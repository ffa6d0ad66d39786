//! A safe face on ggml's GGUF writer.

use std::borrow::Cow;
use std::ffi::CString;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};
use llama_cpp_sys_2 as sys;

const ALIGNMENT: usize = 32;

pub struct Tensor<'a> {
    pub name: String,
    pub kind: sys::ggml_type,
    /// Innermost first.
    pub shape: Vec<i64>,
    pub data: Cow<'a, [u8]>,
}

impl Tensor<'_> {
    pub fn vector(name: String, values: &[f32]) -> Self {
        let data = values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        Self {
            name,
            kind: sys::GGML_TYPE_F32,
            shape: vec![values.len() as i64],
            data,
        }
    }
}

pub struct Gguf(*mut sys::gguf_context);

// SAFETY, for each call below: the context lives until `drop`, and ggml copies what it is passed.
impl Gguf {
    pub fn new() -> Self {
        Self(unsafe { sys::gguf_init_empty() })
    }

    pub fn set_u32(&mut self, key: &str, value: u32) {
        unsafe { sys::gguf_set_val_u32(self.0, c(key).as_ptr(), value) }
    }

    pub fn set_f32(&mut self, key: &str, value: f32) {
        unsafe { sys::gguf_set_val_f32(self.0, c(key).as_ptr(), value) }
    }

    pub fn set_text(&mut self, key: &str, value: &str) {
        unsafe { sys::gguf_set_val_str(self.0, c(key).as_ptr(), c(value).as_ptr()) }
    }

    pub fn set_i32s(&mut self, key: &str, values: &[i32]) {
        unsafe {
            sys::gguf_set_arr_data(
                self.0,
                c(key).as_ptr(),
                sys::GGUF_TYPE_INT32,
                values.as_ptr().cast(),
                values.len(),
            )
        }
    }

    pub fn set_texts(&mut self, key: &str, values: &[String]) {
        let owned: Vec<CString> = values.iter().map(|value| c(value)).collect();
        let mut pointers: Vec<_> = owned.iter().map(|value| value.as_ptr()).collect();
        unsafe {
            sys::gguf_set_arr_str(
                self.0,
                c(key).as_ptr(),
                pointers.as_mut_ptr(),
                pointers.len(),
            )
        }
    }

    /// ggml writes the header; the data is appended here, so that it is never all in memory.
    pub fn write(self, path: &Path, tensors: &[Tensor]) -> Result<()> {
        unsafe {
            let mem_size = sys::ggml_tensor_overhead() * tensors.len();
            let shapes = sys::ggml_init(sys::ggml_init_params {
                mem_size,
                mem_buffer: std::ptr::null_mut(),
                no_alloc: true,
            });
            for tensor in tensors {
                let shape = sys::ggml_new_tensor(
                    shapes,
                    tensor.kind,
                    tensor.shape.len() as i32,
                    tensor.shape.as_ptr(),
                );
                sys::gguf_add_tensor(self.0, sys::ggml_set_name(shape, c(&tensor.name).as_ptr()));
            }
            sys::ggml_free(shapes);
            ensure!(
                sys::gguf_write_to_file(self.0, c_path(path)?.as_ptr(), true),
                "cannot write {}",
                path.display()
            );
        }
        let mut file = File::options().append(true).open(path)?;
        for Tensor { data, .. } in tensors {
            file.write_all(data)?;
            file.write_all(&[0; ALIGNMENT][..data.len().next_multiple_of(ALIGNMENT) - data.len()])?;
        }
        Ok(())
    }
}

impl Drop for Gguf {
    fn drop(&mut self) {
        unsafe { sys::gguf_free(self.0) }
    }
}

fn c(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).expect("no NUL is left")
}

pub fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
