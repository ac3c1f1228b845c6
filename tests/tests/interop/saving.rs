//! Where a save puts its bytes, in both formats.

#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use tenspan::safetensors::Writer;
use tenspan::{Result, Tensor, npy};

use crate::fails;

/// Gives `test` an empty folder, a way to save, and the bytes that it saves.
fn each_format(test: impl Fn(&Path, &dyn Fn(&Path) -> Result<()>, &[u8])) {
    let (x, mut bytes) = (Tensor::vector([1u8, 2]), [Vec::new(), Vec::new()]);
    let writer = Writer::new().tensor("x", &x);
    npy::write(&mut bytes[0], &x).and(writer.write(&mut bytes[1])).unwrap();
    test(tempfile::tempdir().unwrap().path(), &|path| npy::save(path, &x), &bytes[0]);
    test(tempfile::tempdir().unwrap().path(), &|path| writer.save(path), &bytes[1]);
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn links_are_written_through_and_permissions_kept() {
    each_format(|folder, save, bytes| {
        let [link, next, target, plain] =
            ["link", "in/next", "x", "plain"].map(|it| folder.join(it));
        fs::create_dir(folder.join("in")).unwrap();
        symlink("in/next", &link).and(symlink("../x", &next)).unwrap();
        save(&link).unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!((&fs::read(&target).unwrap()[..], mode(&target)), (bytes, mode(&plain)));

        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
        save(&link).unwrap();
        assert_eq!((&fs::read(&target).unwrap()[..], mode(&target)), (bytes, 0o640));
        assert!(link.is_symlink() && next.is_symlink());
    });
}

#[test]
fn a_link_that_leads_nowhere_is_an_error_and_stays() {
    each_format(|folder, save, _| {
        for (name, to, cause) in [("a", "a", "symbolic links"), ("b", "absent/x", "No such file")] {
            symlink(to, folder.join(name)).unwrap();
            fails(save(&folder.join(name)), cause);
            assert!(folder.join(name).is_symlink());
        }
        fails(save(folder), "Is a directory");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
    });
}

#[test]
fn a_pipe_is_written_through() {
    each_format(|folder, save, bytes| {
        let (pipe, link) = (folder.join("pipe"), folder.join("link"));
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        symlink(&pipe, &link).unwrap();
        for path in [&pipe, &link] {
            let end = pipe.clone();
            let reader = std::thread::spawn(|| fs::read(end).unwrap());
            save(path).unwrap();
            assert!(path.metadata().unwrap().file_type().is_fifo());
            assert_eq!(reader.join().unwrap(), bytes);
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn an_open_file_with_no_name_is_written_through() {
    each_format(|folder, save, bytes| {
        let file = tempfile::tempfile_in(folder).unwrap();
        let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        save(path.as_ref()).unwrap();
        assert_eq!(fs::read(path).unwrap(), bytes);
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    });
}

#[test]
fn the_longest_name_is_saved() {
    each_format(|folder, save, bytes| {
        for name in ["x".repeat(250), "x".repeat(255), "ö".repeat(127)] {
            save(&folder.join(&name)).and_then(|()| save(&folder.join(&name))).unwrap();
            assert_eq!(fs::read(folder.join(name)).unwrap(), bytes);
        }
        fails(save(&folder.join("x".repeat(256))), "too long");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 3);
    });
}

#[test]
fn a_read_only_file_is_replaced_only_by_one_who_may_write_it() {
    each_format(|folder, save, bytes| {
        let path = folder.join("x");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
        if File::options().write(true).open(&path).is_ok() {
            save(&path).unwrap();
            assert_eq!((&fs::read(&path).unwrap()[..], mode(&path)), (bytes, 0o444));
        } else {
            fails(save(&path), "Permission denied");
            assert_eq!(fs::read(&path).unwrap(), b"old");
        }
    });
}
