//! Unpacks a verified `.conda` file: a zip of two zstd-compressed tar files, `info-*` and `pkg-*`.
//!
//! Assumes that the package needs no link script and no Python-specific layout; none of the pinned ones does.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use rattler_conda_types::package::{PackageFile, PathsJson};
use zip::ZipArchive;

use crate::relocate::relocate;

/// Writes the package's files under `folder`, fit for use once that is renamed to `prefix`.
pub fn unpack(archive: &Path, folder: &Path, prefix: &Path) -> Result<()> {
    let mut zip = ZipArchive::new(File::open(archive)?)?;
    let paths = listed_paths(&mut zip)?;
    for entry in member(&mut zip, "pkg-")?.entries()? {
        entry?.unpack_in(folder)?;
    }
    for entry in paths.paths {
        let Some(placeholder) = entry.prefix_placeholder else { continue };
        let file = folder.join(&entry.relative_path);
        let moved = relocate(&file, &fs::read(&file)?, placeholder.file_mode, &placeholder.placeholder, prefix)?;
        // A new file, since the old one may be read-only or a hard link.
        let permissions = fs::metadata(&file)?.permissions();
        fs::remove_file(&file)?;
        fs::write(&file, moved)?;
        fs::set_permissions(&file, permissions)?;
    }
    Ok(())
}

fn listed_paths(zip: &mut ZipArchive<File>) -> Result<PathsJson> {
    for entry in member(zip, "info-")?.entries()? {
        let entry = entry?;
        if entry.path()? == PathsJson::package_path() {
            return Ok(PathsJson::from_reader(entry)?);
        }
    }
    bail!("it has no list of files")
}

fn member<'zip>(zip: &'zip mut ZipArchive<File>, kind: &str) -> Result<tar::Archive<impl Read + use<'zip>>> {
    let name = zip
        .file_names()
        .flatten()
        .find(|name| name.starts_with(kind))
        .context("it is not a conda package")?
        .into_owned();
    let mut archive = tar::Archive::new(zstd::Decoder::new(zip.by_name(&name)?)?);
    // The packages are group-writable, which a shared install must not be.
    archive.set_mask(0o022);
    Ok(archive)
}
