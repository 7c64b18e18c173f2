//! Finding the checkpoints that a path, an address or a bundled name stands for.

mod contents;
mod disk;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use plyglass_formats::{InputFile, unzip};
use plyglass_remote::Download;
use plyglass_runs::{ArtifactRef, BaseModel, ModelFiles, bundled};

use crate::hub_cache::create_hub;
use crate::inputs::{address, asset, file_name, is_zip, read, read_file};
use crate::network::{Network, fetch};
use crate::table::escape_control_characters;

#[derive(Clone)]
enum Location {
    Disk(Vec<PathBuf>),
    Memory(ModelFiles),
    Remote(Download),
}

/// One checkpoint, not yet read. Its `artifact` has no hash.
#[derive(Clone)]
pub struct Source {
    pub artifact: ArtifactRef,
    location: Location,
    /// The metadata files of `--with`, under their standard names. They replace the checkpoint's own.
    overrides: ModelFiles,
    /// The base model of `--with`, for an adapter.
    base_path: Option<PathBuf>,
}

fn find_bundled(name: &str) -> Option<Source> {
    let bundled_directory = bundled::get_model_directory(name)?;
    let files = bundled::MODEL_FILES.map(|file| (file.into(), asset(&format!("{bundled_directory}/{file}")).into()));
    Some(Source::new(ArtifactRef::bundled(name), Location::Memory(ModelFiles(files.into()))))
}

fn find_in_zip(zip: &InputFile, address: Option<String>) -> Result<Vec<Source>> {
    let files = unzip(zip)?;
    let list_paths = || files.iter().map(|file| &*file.name);
    let configs = files.iter().enumerate().filter(|(_, file)| file.name.ends_with(ModelFiles::ADAPTER_CONFIG));
    let named_bases = configs.filter_map(|(index, file)| Some((index, BaseModel::parse(&file.bytes)?))).collect();
    let groups = ModelFiles::group_with_bases(list_paths(), &named_bases);
    if groups.is_empty() {
        let cause = ModelFiles::explain_no_checkpoint(list_paths());
        return Err(cause).with_context(|| format!("there is no checkpoint in {}", zip.name));
    }
    let create_source = |(path, indices): (String, Vec<usize>)| {
        let own =
            indices.iter().map(|&index| (file_name(files[index].name.as_ref()), files[index].bytes.to_vec().into()));
        let artifact = ArtifactRef { address: address.clone(), ..ArtifactRef::checkpoint(&path) };
        Source::new(artifact, Location::Memory(ModelFiles(own.collect())))
    };
    Ok(groups.into_iter().map(create_source).collect())
}

fn find_on_disk(given: &Path) -> Result<Vec<Source>> {
    let create_source = |(path, files): (String, _)| Source::new(ArtifactRef::checkpoint(&path), Location::Disk(files));
    Ok(disk::find_checkpoints(given)?.into_iter().map(create_source).collect())
}

fn find_remote(given: &Path) -> Result<Vec<Source>> {
    let address = address(given, bundled::MODELS)?;
    let downloads = pollster::block_on(Download::find_checkpoints(&Network, &create_hub(), &address))?;
    if let [only] = &downloads[..]
        && is_zip(&only.files[0].name)
    {
        let (name, bytes) = fetch(only)?.remove(0);
        return find_in_zip(&InputFile::new(name, bytes), only.artifact.address.clone());
    }
    let create_source = |download: Download| Source::new(download.artifact.clone(), Location::Remote(download));
    Ok(downloads.into_iter().map(create_source).collect())
}

/// Sorts the paths of `--with` into metadata files and a base model.
fn read_overrides(paths: &[PathBuf]) -> Result<(ModelFiles, Option<PathBuf>)> {
    let mut overrides = ModelFiles::default();
    let mut base_path = None;
    for path in paths {
        let name = file_name(path);
        if path.is_dir() || ModelFiles::is_weights(&name) || is_zip(&name) {
            ensure!(base_path.replace(path.clone()).is_none(), "--with names two base models: give one");
            continue;
        }
        let contents = read(path)?;
        let Some(standard_name) = ModelFiles::identify_metadata_file(&name, &contents) else {
            bail!("--with takes a notation, a config, a tokenizer or a base model, but {name} is not a JSON object");
        };
        ensure!(overrides.get(standard_name).is_none(), "--with names two files as {standard_name}: give one");
        overrides.0.push((standard_name.into(), contents.into()));
    }
    Ok((overrides, base_path))
}

impl Source {
    fn new(artifact: ArtifactRef, location: Location) -> Self {
        Self { artifact, location, overrides: ModelFiles::default(), base_path: None }
    }

    /// Every checkpoint at `given`, in order of steps. The result is not empty. `added` are the paths of `--with`.
    pub fn all(given: &Path, added: &[PathBuf]) -> Result<Vec<Self>> {
        let name = given.to_string_lossy();
        let mut sources = match (disk::find_metadata(given)?.is_some(), bundled::find(bundled::MODELS, &name)) {
            (true, _) if is_zip(&name) => find_in_zip(&read_file(given)?, None)?,
            (true, _) => find_on_disk(given)?,
            (false, Some(model)) => model.checkpoints().filter_map(|name| find_bundled(&name)).collect(),
            (false, None) => find_bundled(&name).map_or_else(|| find_remote(given), |source| Ok(vec![source]))?,
        };
        let (overrides, base_path) = read_overrides(added)?;
        for source in &mut sources {
            source.overrides = overrides.clone();
            source.base_path = base_path.clone();
        }
        sources.sort_by_key(|source| source.artifact.get_sort_key());
        Ok(sources)
    }

    /// The one checkpoint at `given`: a bundled model's last, or a directory's own weights if it has any.
    pub fn one(given: &Path, added: &[PathBuf]) -> Result<Self> {
        let own_weights = disk::find_own_weights(given)?;
        let mut sources = Self::all(own_weights.as_deref().unwrap_or(given), added)?;
        let last = sources.pop().expect("there is at least one checkpoint");
        if last.artifact.bundled {
            return Ok(Self { artifact: ArtifactRef::bundled(&given.to_string_lossy()), ..last });
        }
        if let Some(first) = sources.first() {
            let count = sources.len() + 1;
            let [first, last] =
                [first, &last].map(|source| source.artifact.address.as_ref().unwrap_or(&source.artifact.name));
            bail!(
                "{} holds {count} checkpoints, from {first} to {last}: name one, or use `plyglass sweep`",
                given.display()
            );
        }
        Ok(last)
    }

    /// Reads or downloads the checkpoint's files. Those of an adapter include its base model's.
    pub fn read(&self) -> Result<ModelFiles> {
        let mut files = self.read_own_files()?;
        files.0.retain(|(name, _)| self.overrides.get(name).is_none());
        files.0.extend(self.overrides.0.iter().cloned());
        let names = files.list_names();
        if !ModelFiles::needs_base(&names) {
            let name = &self.artifact.name;
            ensure!(self.base_path.is_none(), "--with names a base model, but {name} is not an adapter that lacks one");
            return Ok(files);
        }
        // Without a base model, loading the adapter reports which one it needs.
        if let Some(base) = self.find_base(&files)? {
            eprintln!("{}", escape_control_characters(&format!("Merging the adapter into {}", base.artifact.name)));
            let mut base_files = base.read_own_files()?.0;
            base_files.retain(|(name, _)| ModelFiles::is_inherited(name, &names));
            files.0.append(&mut base_files);
        }
        Ok(files)
    }

    fn read_own_files(&self) -> Result<ModelFiles> {
        Ok(ModelFiles(match &self.location {
            Location::Disk(paths) => paths.iter().map(|path| contents::open_file(path)).collect::<Result<_>>()?,
            Location::Memory(files) => files.0.clone(),
            Location::Remote(download) => contents::open_download(download)?,
        }))
    }

    /// The base model of the adapter `files`. Only an adapter on disk can name a path on disk.
    fn find_base(&self, files: &ModelFiles) -> Result<Option<Self>> {
        if let Some(path) = &self.base_path {
            return Self::one(path, &[]).map(Some);
        }
        let Some(base) = files.get(ModelFiles::ADAPTER_CONFIG).and_then(BaseModel::parse) else { return Ok(None) };
        if let Location::Disk(paths) = &self.location {
            let directory = paths[0].parent().expect("a file is in a directory");
            if let Some(weights) = disk::find_base_weights(&base, directory)? {
                return Self::one(&weights, &[]).map(Some);
            }
            // A missing path under a directory that exists is not sent to the Hub.
            if base.name.split_once('/').is_some_and(|(first, _)| Path::new(first).exists()) {
                return Ok(None);
            }
        }
        let download = pollster::block_on(Download::find_base(&Network, &create_hub(), &base)).with_context(|| {
            format!(
                "{} is a PEFT adapter, and its base model {} is neither on disk nor available from the Hub (give its \
                 directory with --with)",
                self.artifact.name, base.name
            )
        })?;
        Ok(download.map(|download| Self::new(download.artifact.clone(), Location::Remote(download))))
    }
}
