//! The worker that reads and writes the heavy file formats.

use plyglass_eval::chat::{assign_difficulty, generate_problem};
use plyglass_formats::{
    ArchiveEntry, FormatError, InputFile, PositionIndex, PuzzleSet, compute_set_sha256, encode_parquet,
    is_documentation, read_games, read_openings, read_questions, score_traces, unzip, zip,
};
use plyglass_games::go::Problem;
use plyglass_runs::CorpusScan;
use wasm_bindgen::JsValue;

use crate::blob_source::{BlobSource, open_model_files, open_on_demand};
use crate::error::WorkerError;
use crate::messages::{NamedBlob, PuzzleList};
use crate::remote_parquet::RemoteParquet;
use crate::requests::{
    ExportDocument, FileRequest, GenerateProblems, HashFile, HashModel, HashPuzzles, ReadGames, ReadOpenings,
    ReadPuzzles, ReadQuestions, Request, ScanCorpus, ScoreTraces, Unzip, WriteParquet, Zip,
};

pub struct Handler;

impl From<FormatError> for WorkerError {
    fn from(error: FormatError) -> Self {
        Self::invalid_input(error)
    }
}

async fn read_file(file: &NamedBlob) -> Result<InputFile, WorkerError> {
    Ok(match RemoteParquet::from_blob(file).await? {
        Some(remote) => InputFile::from_remote_parquet(file.name.clone(), remote.size, remote.sha256.clone(), remote),
        None => InputFile::new(&file.name, file.read_bytes().await?),
    })
}

async fn read_files(files: &[NamedBlob]) -> Result<Vec<InputFile>, WorkerError> {
    let mut input_files = Vec::new();
    for file in files {
        input_files.push(read_file(file).await?);
    }
    Ok(input_files)
}

async fn read_entries(files: &[NamedBlob]) -> Result<Vec<ArchiveEntry>, WorkerError> {
    let mut entries = Vec::new();
    for file in files {
        entries.push(ArchiveEntry { name: file.name.clone(), bytes: file.read_bytes().await?.into() });
    }
    Ok(entries)
}

async fn read_puzzles(ReadPuzzles { files, selection, requirements }: ReadPuzzles) -> Result<PuzzleList, WorkerError> {
    let set = PuzzleSet::read(&read_files(&files).await?, &selection, requirements.create_validator())?;
    Ok(PuzzleList { puzzles: set.puzzles.iter().map(Into::into).collect(), manifest: set.manifest, sha256: set.sha256 })
}

fn scan_corpus(
    ScanCorpus { file: NamedBlob { name, blob }, fens }: ScanCorpus,
) -> Result<Option<CorpusScan>, WorkerError> {
    if is_documentation(&name) {
        return Ok(None);
    }
    let index = PositionIndex::new(fens.iter().map(String::as_str)).map_err(WorkerError::invalid_input)?;
    Ok(Some(index.scan(&InputFile::stream(name, blob.size() as u64, BlobSource(blob)))?))
}

fn generate_problems(GenerateProblems { seed, count }: GenerateProblems) -> NamedBlob {
    let mut problems: Vec<_> = (0..count).map(|index| generate_problem(seed, index)).collect();
    assign_difficulty(&mut problems, seed);
    NamedBlob::new(format!("go{seed}.sgf"), problems.iter().map(Problem::sgf).collect::<String>().as_bytes())
}

async fn unzip_archives(files: Vec<NamedBlob>) -> Result<Vec<NamedBlob>, WorkerError> {
    let mut unpacked = Vec::new();
    for file in files {
        if file.name.to_lowercase().ends_with(".zip") {
            let entries = unzip(&read_file(&file).await?)?;
            unpacked.extend(entries.into_iter().map(|entry| NamedBlob::new(entry.name, &entry.bytes)));
        } else {
            unpacked.push(file);
        }
    }
    Ok(unpacked)
}

impl Handler {
    pub async fn handle_request(&mut self, request: FileRequest) -> Result<JsValue, WorkerError> {
        Ok(match request {
            FileRequest::ReadPuzzles(request) => ReadPuzzles::encode_response(read_puzzles(request).await?),
            FileRequest::ReadGames(ReadGames { files, selection, needs_history }) => {
                ReadGames::encode_response(read_games(&read_files(&files).await?, &selection, needs_history)?)
            }
            FileRequest::ScanCorpus(request) => ScanCorpus::encode_response(scan_corpus(request)?),
            FileRequest::ReadQuestions(ReadQuestions { files, selection }) => {
                ReadQuestions::encode_response(read_questions(&read_files(&files).await?, &selection)?)
            }
            FileRequest::GenerateProblems(request) => GenerateProblems::encode_response(generate_problems(request)),
            FileRequest::ReadOpenings(ReadOpenings { file }) => {
                ReadOpenings::encode_response(read_openings(&read_file(&file).await?)?)
            }
            FileRequest::ScoreTraces(ScoreTraces { traces, columns, puzzles, files, selection }) => {
                let traces = read_file(&traces).await?;
                let runs = score_traces((&traces, &columns), puzzles, &read_files(&files).await?, &selection)?;
                ScoreTraces::encode_response(runs.iter().map(|run| run.stored_files().map(|(_, text)| text)).collect())
            }
            FileRequest::HashFile(HashFile { file }) => {
                HashFile::encode_response(open_on_demand(file).compute_sha256().map_err(WorkerError::invalid_input)?)
            }
            FileRequest::HashModel(HashModel { files }) => {
                let sha256 = open_model_files(files).await?.compute_sha256();
                HashModel::encode_response(sha256.map_err(WorkerError::invalid_input)?)
            }
            FileRequest::HashPuzzles(HashPuzzles { files }) => {
                HashPuzzles::encode_response(compute_set_sha256(&read_files(&files).await?))
            }
            FileRequest::Unzip(Unzip { files }) => Unzip::encode_response(unzip_archives(files).await?),
            FileRequest::ExportDocument(ExportDocument { name, document, request }) => {
                let bytes = request.render(&document).map_err(WorkerError::invalid_input)?;
                ExportDocument::encode_response(NamedBlob::new(name, &bytes))
            }
            FileRequest::Zip(Zip { name, files }) => {
                Zip::encode_response(NamedBlob::new(name, &zip(&read_entries(&files).await?)))
            }
            FileRequest::WriteParquet(WriteParquet { name, rows }) => {
                WriteParquet::encode_response(NamedBlob::new(name, &encode_parquet(rows.lines())?))
            }
        })
    }
}
