//! A safetensors model in shards, opened through its index.

use std::fs;
use std::path::Path;

use serde_json::json;
use tenspan::prelude::*;
use tenspan::safetensors::{Reader, Writer};
use tenspan::{DType, Result};

use crate::npy::{NUMBERS, ramp};
use crate::{fails, theirs};

fn save(path: &Path) -> Result<()> {
    Writer::new().tensor("x", &Tensor::vector([7u8])).save(path)
}

fn open(folder: &Path, index: impl ToString) -> Result<Reader<'static>> {
    fs::write(folder.join("index.json"), index.to_string()).unwrap();
    Reader::open(folder.join("index.json"))
}

#[test]
fn tensors_load_by_name_from_any_shard() -> Result<()> {
    let path = theirs("model/model.safetensors.index.json");
    // SAFETY: nothing writes the files any more.
    let (opened, mapped) = (Reader::open(&path)?, unsafe { Reader::map(&path) }?);
    for code in NUMBERS {
        let expected = ramp(DType::from_numpy_name(code)?);
        assert_eq!(opened.load_dyn(code)?.as_bytes()?, expected.as_bytes()?);
        assert_eq!(mapped.view_dyn(code)?.as_bytes()?, expected.as_bytes()?);
    }
    assert_eq!(opened.names().len(), NUMBERS.len());
    assert_eq!(format!("{:?}", opened.metadata()), r#"{"format": "pt", "total_size": "1008"}"#);
    fails(opened.load::<f32, ()>("u1"), r#"00002-of-00003.safetensors: tensor "u1""#);
    fails(
        opened.load_dyn("u3"),
        r#"index.json: safetensors::load_dyn: expected a tensor named "u3""#,
    );
    Ok(())
}

#[test]
fn a_shard_is_named_inside_the_folder() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("blob"));
    fs::create_dir_all(folder.join("in")).unwrap();
    save(&outside).and(save(&folder.join("in/a")))?;
    let value = |shard: &str| {
        Ok(open(&folder, json!({"weight_map": {"x": shard}}))?.load::<u8, shape![1]>("x")?[0])
    };
    for shard in ["../blob", "in/../../blob", outside.to_str().unwrap(), "", "."] {
        fails::<_, tenspan::Error>(value(shard), "is not a file inside the index's folder");
    }
    assert_eq!((value("in/a")?, value("./in//a")?), (7, 7));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../blob", folder.join("link")).unwrap();
        assert_eq!(value("link")?, 7);
    }
    Ok(())
}

#[test]
fn an_index_is_held_against_its_shards() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    save(&folder.join("a"))?;
    fs::write(folder.join("half"), &fs::read(folder.join("a")).unwrap()[..30]).unwrap();
    let with = |map| open(folder, json!({ "weight_map": map }));
    fails(with(json!({"x": "a", "y": "b"})), r#"shard "b": safetensors::open: No such file"#);
    fails(
        with(json!({"x": "a", "y": "a"})),
        r#"shard "a": safetensors::open: it lacks the tensor "y""#,
    );
    fails(with(json!({"x": "half"})), "truncated");
    fails(with(json!({"x": "index.json"})), "this is not a safetensors file");
    fails(open(folder, json!({"hidden_size": 768})), "missing field `weight_map`");
    fails(open(folder, r#"{"weight_map": {"x""#), "EOF");
    let from_windows = "\u{feff}\r\n{\"metadata\": null,\r\n\"weight_map\": {\"x\": \"a\"}}\r\n";
    assert_eq!(open(folder, from_windows)?.shape("x")?, [1]);
    Ok(())
}
