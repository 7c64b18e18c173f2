//! Which of a directory's files make up a set of puzzles or problems.

use plyglass_runs::FileEntry;

use crate::{InputFile, sgf};

/// Whether a file's base name is that of a README, a licence or metadata.
pub fn is_documentation(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".md")
        || ["readme", "license", "licence", "copying", "dataset_info", "thumbs.db", "desktop.ini"]
            .iter()
            .any(|start| name.starts_with(start))
}

pub(crate) fn is_manifest(file: &InputFile) -> bool {
    file.name.eq_ignore_ascii_case("manifest.csv")
}

/// In the order that they are read.
pub(crate) fn select_data_files(files: &[InputFile]) -> Vec<&InputFile> {
    if files.len() == 1 || !files.iter().any(sgf::is_sgf) {
        return files.iter().filter(|file| files.len() == 1 || !is_documentation(&file.name)).collect();
    }
    let is_used =
        |file: &&InputFile| is_manifest(file) || file.name.to_lowercase().ends_with(".sgf") || sgf::is_sgf(file);
    let mut used: Vec<_> = files.iter().filter(is_used).collect();
    // Files of one name are ordered by content. One that cannot be read fails later, with its error.
    used.sort_by(|a, b| {
        let read_content = |file: &InputFile| file.read_prefix(sgf::MAX_FILE_BYTES).ok();
        a.name.cmp(&b.name).then_with(|| read_content(a).cmp(&read_content(b)))
    });
    used
}

/// The hash that reading these files gives their set.
pub fn compute_set_sha256(files: &[InputFile]) -> String {
    FileEntry::compute_joint_sha256(&select_data_files(files).into_iter().map(InputFile::entry).collect::<Vec<_>>())
}

#[test]
fn a_sets_hash_ignores_its_readme() {
    let csv = || InputFile::new("a.csv", "FEN,Best Move\r\n\r\n6k1/5ppp/8/8/8/8/8/4R1K1 w - - 0 1,Re8#\r\nnone,e4");
    let files = [InputFile::new("README.md", "# Puzzles"), csv()];
    let set = crate::PuzzleSet::read(&files, &Default::default(), |_| Ok(())).unwrap();
    assert_eq!((set.puzzles.len(), &*set.manifest.excluded[0].location), (1, "a.csv, line 4"));
    assert_eq!([set.sha256, compute_set_sha256(&files)], [csv().entry().sha256, csv().entry().sha256]);

    let sgf = |point| InputFile::new("1.sgf", format!("(;SZ[9]AB[aa];B[{point}]C[RIGHT])"));
    let files = [sgf("cc"), InputFile::new("notes.txt", "mine"), sgf("bb")];
    let set = crate::ProblemSet::read(&files, &Default::default()).unwrap();
    assert_eq!((set.sha256, [&*set.problems[0].id, &set.problems[1].id]), (compute_set_sha256(&files), ["1", "1 (2)"]));
}
