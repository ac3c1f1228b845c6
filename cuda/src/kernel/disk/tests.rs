use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::*;

fn cache(limit: u64) -> (tempfile::TempDir, DiskCache) {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("kernels");
    (root, DiskCache { folder, limit })
}

fn key(n: u8) -> Key {
    Key([n; 32])
}

/// Fetches entry `n`, checks it, and tells whether it had to be compiled.
fn missed(cache: &DiskCache, n: u8) -> bool {
    let binary = Binary { image: vec![n; 1000], symbols: vec![c"first".into(), c"second".into()] };
    let mut missed = false;
    let found = cache.get_or_compile(&key(n), || {
        missed = true;
        Ok::<_, ()>(binary.clone())
    });
    assert_eq!(found, Ok(binary));
    missed
}

#[test]
fn an_entry_is_compiled_once_and_is_private() {
    let (_root, cache) = cache(1 << 20);
    assert!(missed(&cache, 0));
    assert!(!missed(&cache, 0));
    for path in [cache.folder.clone(), cache.path(&key(0))] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_damaged_entry_is_compiled_again_and_replaced() {
    let (_root, cache) = cache(1 << 20);
    missed(&cache, 1);
    missed(&cache, 2);
    let good = fs::read(cache.path(&key(1))).unwrap();
    let mut flipped = good.clone();
    flipped[500] ^= 1;
    let other = fs::read(cache.path(&key(2))).unwrap();
    for damaged in [&flipped, &good[..good.len() - 1], &good[..7], &[], &other] {
        fs::write(cache.path(&key(1)), damaged).unwrap();
        assert!(missed(&cache, 1));
        assert!(!missed(&cache, 1));
    }
}

#[test]
fn the_least_recently_used_entries_go_and_other_files_stay() {
    let (_root, cache) = cache(3500);
    for n in 0..3 {
        missed(&cache, n);
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(n.into());
        File::open(cache.path(&key(n))).unwrap().set_modified(time).unwrap();
    }
    fs::write(cache.folder.join("notes.txt"), [0; 5000]).unwrap();
    assert!(!missed(&cache, 0));
    assert!(missed(&cache, 3));
    let kept: Vec<_> = (0..4).filter(|&n| cache.path(&key(n)).exists()).collect();
    assert_eq!(kept, [0, 2, 3]);
    assert!(cache.folder.join("notes.txt").exists());
}

#[test]
fn a_folder_that_others_can_write_to_is_not_used() {
    let (_root, cache) = cache(1 << 20);
    missed(&cache, 1);
    fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(missed(&cache, 1));
    assert!(missed(&cache, 2));
    assert!(!cache.path(&key(2)).exists());
}

#[test]
fn a_folder_that_cannot_be_written_still_serves() {
    let (root, cache) = cache(1 << 20);
    missed(&cache, 1);
    fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o500)).unwrap();
    assert!(!missed(&cache, 1));
    assert!(missed(&cache, 2));
    fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o700)).unwrap();

    // Permissions do not stop root, but a file in the folder's place does.
    fs::write(root.path().join("file"), "").unwrap();
    let blocked = DiskCache { folder: root.path().join("file/kernels"), limit: 1 << 20 };
    assert!(missed(&blocked, 1) && missed(&blocked, 1));
}

#[test]
fn processes_that_write_read_and_evict_race_harmlessly() {
    if let Some(folder) = std::env::var_os("TENSPAN_TEST_CACHE") {
        let cache = DiskCache { folder: folder.into(), limit: 4500 };
        return std::thread::scope(|scope| {
            for seed in 0..3 {
                let (cache, mut random) = (&cache, fastrand::Rng::with_seed(seed));
                scope.spawn(move || (0..100).filter(|_| missed(cache, random.u8(..8))).count());
            }
        });
    }
    let (_root, cache) = cache(4500);
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.arg("processes_that_write").env("TENSPAN_TEST_CACHE", &cache.folder);
    for child in [(); 4].map(|()| child.stdout(Stdio::piped()).spawn().unwrap()) {
        let output = child.wait_with_output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
    assert!((1..=4).contains(&fs::read_dir(&cache.folder).unwrap().count()));
}
