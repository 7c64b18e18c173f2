//! The Hub's settings and cache on this machine, as the Hub's own clients keep them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fs};

use plyglass_remote::{Hub, Listing, ListingCache, ListingEntry, RemoteFile, Repository};
use plyglass_runs::sha256;

use crate::files::{list_files, read_optional, write_cache_file};

pub fn get_variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn get_path_variable(name: &str) -> Option<PathBuf> {
    get_variable(name).map(PathBuf::from)
}

pub fn find_cache_home() -> Option<PathBuf> {
    get_path_variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")))
}

fn find_home() -> Option<PathBuf> {
    get_path_variable("HF_HOME").or_else(|| Some(find_cache_home()?.join("huggingface")))
}

fn find_cache_directory() -> Option<PathBuf> {
    get_path_variable("HF_HUB_CACHE").or_else(|| Some(find_home()?.join("hub")))
}

pub fn find_file_path(file: &RemoteFile) -> Option<PathBuf> {
    Some(find_cache_directory()?.join(file.cache_path.as_ref()?))
}

/// Where parts of `file` are cached. The Hub's clients cache only whole files, so this is outside their snapshots.
pub fn find_range_directory(file: &RemoteFile) -> Option<PathBuf> {
    let (repository_directory, path) = file.cache_path.as_ref()?.split_once('/')?;
    Some(find_cache_directory()?.join(repository_directory).join(".plyglass").join(&sha256(path)[..32]))
}

pub fn find_range_path(file: &RemoteFile, range: &Range<u64>) -> Option<PathBuf> {
    Some(find_range_directory(file)?.join(format!("{}-{}", range.start, range.end)))
}

pub fn is_offline() -> bool {
    get_variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "true", "yes"].contains(&&*value.to_lowercase()))
}

/// `HF_TOKEN`, or else the token that `hf auth login` saved.
fn find_token() -> Option<String> {
    let read_token_file = || {
        let path = get_path_variable("HF_TOKEN_PATH").or_else(|| Some(find_home()?.join("token")))?;
        Some(fs::read_to_string(path).ok()?.trim().to_owned()).filter(|token| !token.is_empty())
    };
    get_variable("HF_TOKEN").or_else(read_token_file)
}

pub fn create_hub() -> Hub {
    let endpoint = get_variable("HF_ENDPOINT").unwrap_or(Hub::ENDPOINT.into());
    let cache = find_cache_directory().map(|root| Box::new(DiskCache { root }) as Box<dyn ListingCache>);
    Hub { endpoint: endpoint.trim_end_matches('/').into(), token: find_token(), cache }
}

/// A cache is only an optimization, so what cannot be read from it counts as absent.
struct DiskCache {
    root: PathBuf,
}

fn to_relative_path(path: &Path, directory: &Path) -> Option<String> {
    Some(path.strip_prefix(directory).ok()?.to_str()?.replace('\\', "/"))
}

impl DiskCache {
    fn join(&self, repository: &Repository, path: &str) -> PathBuf {
        self.root.join(repository.get_cache_directory()).join(path)
    }

    /// A snapshot may hold only some of a commit's files, so Plyglass keeps the whole listing beside it.
    fn get_listing_path(&self, repository: &Repository, commit: &str) -> PathBuf {
        self.join(repository, &format!(".plyglass/{commit}.json"))
    }

    fn list_directory(&self, repository: &Repository, path: &str) -> Vec<String> {
        let directory = self.join(repository, path);
        let files = list_files(&directory).unwrap_or_default();
        files.iter().filter_map(|file| to_relative_path(file, &directory)).collect()
    }
}

impl ListingCache for DiskCache {
    fn is_offline(&self) -> bool {
        is_offline()
    }

    fn find_commit(&self, repository: &Repository, revision: &str) -> Option<String> {
        Some(fs::read_to_string(self.join(repository, &format!("refs/{revision}"))).ok()?.trim().into())
    }

    fn list_branches(&self, repository: &Repository) -> Vec<String> {
        self.list_directory(repository, "refs")
    }

    fn find_listing(&self, repository: &Repository, commit: &str) -> Option<Listing> {
        let stored = read_optional(&self.get_listing_path(repository, commit)).ok().flatten();
        if let Some(listing) = stored.and_then(|text| serde_json::from_str(&text).ok()) {
            return Some(listing);
        }
        let paths =
            if is_offline() { self.list_directory(repository, &format!("snapshots/{commit}")) } else { Vec::new() };
        let entries: Vec<_> = paths.into_iter().map(|path| ListingEntry { path, size: None, sha256: None }).collect();
        (!entries.is_empty()).then(|| Listing { commit: commit.into(), entries })
    }

    fn store_listing(&self, repository: &Repository, revision: &str, listing: &Listing) {
        let text = serde_json::to_string(listing).expect("keys are strings");
        write_cache_file(&self.get_listing_path(repository, &listing.commit), text);
        if revision != listing.commit {
            write_cache_file(&self.join(repository, &format!("refs/{revision}")), &listing.commit);
        }
    }
}
