//! Values packed into a URL fragment: `<version>.<base64url of zlib of JSON>`.
//!
//! Result links are version 2, whose JSON is `{"checksum": …, "claim": …}`. Games and positions are version 1.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, compress_to_output, create_comp_flags_from_zip_params};
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thiserror::Error;

use crate::{Shard, SpecError, sha256};

const CHECKSUM_VERSION: u32 = 2;
pub(super) const MAX_PAYLOAD_LENGTH: usize = 16_000;
const MAX_JSON_BYTES: usize = 1 << 20;

/// A claim that no run could have produced.
#[derive(Clone, Debug, Error, PartialEq)]
pub enum InvalidClaim {
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("expected evaluation={expected}, found {actual:.40}")]
    OtherEvaluation { expected: &'static str, actual: String },
    #[error("expected shard=1/1, found {0}")]
    Shard(Shard),
    #[error("it has {actual} counts for puzzle_count={puzzle_count} and stride={stride}")]
    CountsLength { actual: usize, puzzle_count: usize, stride: usize },
    #[error("a count of correct samples is outside 0 to samples={samples}")]
    CountOutOfRange { samples: usize },
    #[error("expected a result, and a table of {cell_count} cells for each metric")]
    TableShape { cell_count: usize },
    #[error("expected {expected} {unit}, found {actual}")]
    ResultCount { unit: &'static str, expected: usize, actual: usize },
}

#[derive(Clone, Debug, Error, PartialEq)]
pub enum LinkError {
    #[error("this link is damaged, perhaps cut short when it was copied: ask for it again")]
    Damaged,
    #[error("this link is over {MAX_PAYLOAD_LENGTH} characters, far more than Plyglass writes")]
    Oversized,
    #[error("this link was made by a newer Plyglass: update, or reload the page, to open it")]
    Newer,
    #[error("this link is invalid: {0}")]
    Invalid(#[from] InvalidClaim),
    #[error("this is a #/{0}/ link, which claims no result and so has nothing to verify: open it in a browser")]
    NoResult(String),
    #[error("this run has no link until it is finished")]
    Unfinished,
    #[error("this is shard {0}: `plyglass merge` joins the shards and prints the link")]
    Shard(Shard),
    #[error(
        "this run has no link, as it would take {length} characters and the limit is {MAX_PAYLOAD_LENGTH}: \
         share its run directory or zip instead"
    )]
    TooLargeToShare { length: usize },
}

/// A claim with a checksum. Anyone can recompute the checksum, so it only reveals a careless edit without a rerun.
#[derive(Serialize, Deserialize)]
struct WithChecksum<T> {
    checksum: String,
    claim: T,
}

fn compute_checksum(mut claim: Value) -> String {
    claim.sort_all_objects();
    sha256(claim.to_string())[..12].into()
}

fn pack(version: u32, value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("keys are strings");
    // A run's counts use few symbols, and compress far better in a block of their own.
    let counts_start = json.rfind("\"counts\":").filter(|&start| json.len() - start > 600).unwrap_or(0);
    let mut compressor = Box::new(CompressorOxide::new(create_comp_flags_from_zip_params(10, 15, 1)));
    let mut packed = Vec::new();
    for (part, flush) in [(&json[..counts_start], TDEFLFlush::Sync), (&json[counts_start..], TDEFLFlush::Finish)] {
        compress_to_output(&mut compressor, part.as_bytes(), flush, |bytes| {
            packed.extend(bytes);
            true
        });
    }
    format!("{version}.{}", URL_SAFE_NO_PAD.encode(packed))
}

pub(super) fn encode_with_checksum(claim: &impl Serialize) -> String {
    let checksum = compute_checksum(serde_json::to_value(claim).expect("keys are strings"));
    pack(CHECKSUM_VERSION, &WithChecksum { checksum, claim })
}

/// The decompressed JSON of a link.
pub(super) struct Payload {
    version: u32,
    json: Vec<u8>,
}

pub(super) fn unpack(text: &str) -> Result<Payload, LinkError> {
    if text.len() > MAX_PAYLOAD_LENGTH {
        return Err(LinkError::Oversized);
    }
    let (version, packed) = text.split_once('.').ok_or(LinkError::Damaged)?;
    let version = match version.parse() {
        Ok(version @ 1..=CHECKSUM_VERSION) => version,
        Ok(0) | Err(_) => return Err(LinkError::Damaged),
        Ok(_) => return Err(LinkError::Newer),
    };
    let packed = URL_SAFE_NO_PAD.decode(packed).or(Err(LinkError::Damaged))?;
    let json = decompress_to_vec_zlib_with_limit(&packed, MAX_JSON_BYTES).or(Err(LinkError::Damaged))?;
    Ok(Payload { version, json })
}

impl Payload {
    pub fn is_version_1(&self) -> bool {
        self.version == 1
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, LinkError> {
        serde_json::from_slice(&self.json).or(Err(LinkError::Damaged))
    }

    /// Returns the claim, and whether its checksum matches.
    pub fn parse_with_checksum<T: DeserializeOwned>(&self) -> Result<(T, bool), LinkError> {
        let untyped: WithChecksum<Value> = self.parse()?;
        let typed: WithChecksum<T> = self.parse()?;
        Ok((typed.claim, compute_checksum(untyped.claim) == untyped.checksum))
    }
}

/// Packs a game or a position.
pub fn encode_payload(value: &impl Serialize) -> String {
    pack(1, value)
}

/// Takes a whole link, or what follows its last slash.
pub fn decode_payload<T: DeserializeOwned>(link: &str) -> Result<T, LinkError> {
    unpack(link.trim().rsplit('/').next().unwrap_or_default())?.parse()
}

#[test]
fn each_kind_of_bad_link_has_its_message() {
    let link = format!("https://example.org/a/#/game/{}", encode_payload(&[1, 2, 3]));
    let decode = |link: &str| decode_payload::<Vec<u8>>(link);
    assert_eq!(decode(&link), Ok(vec![1, 2, 3]));
    assert_eq!(decode(&link[..link.len() - 2]), Err(LinkError::Damaged));
    assert_eq!(decode(&link.replace("/1.", "/3.")), Err(LinkError::Newer));
    assert_eq!(decode(&(link + &"A".repeat(MAX_PAYLOAD_LENGTH))), Err(LinkError::Oversized));
    assert_eq!(decode(&encode_payload(&vec![0; MAX_JSON_BYTES])), Err(LinkError::Damaged));
}
