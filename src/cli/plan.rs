//! Which formats are written, and where.

use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Failure;
use super::staging::Destination;
use crate::ir::Set;
use crate::{Feature, FileType};

/// The most bytes in the stem of a file that is named after labels.
const STEM_BYTES: usize = 160;
/// Endings of two parts, which come off an input's name whole.
const DOUBLE_ENDINGS: [&str; 4] = [".speedscope.json", ".profconv.json", ".pb", ".tar"];

pub(super) enum Target {
    /// One destination; the tables of a split profile follow each other in it.
    Single(Destination),
    /// A file per part, in this directory.
    Directory(PathBuf),
}

pub(super) struct Plan<'a, F> {
    pub outputs: Vec<(&'a F, Target)>,
    /// What the inputs are called together.
    pub stem: String,
    /// The directory that `-o` names.
    pub directory: Option<PathBuf>,
}

/// What the arguments ask for.
pub(super) struct Request<'a> {
    pub to: &'a [String],
    pub output: Option<&'a PathBuf>,
    pub stem: String,
    pub is_split: bool,
}

impl<'a, F: AsRef<FileType>> Plan<'a, F> {
    pub(super) fn new(
        Request { to, output, stem, is_split }: Request,
        choices: &'a [F],
    ) -> Result<Self, Failure> {
        let usage = |text: String| Err(Failure::Usage(text));
        let is_directory = |path: &&PathBuf| {
            *path != Path::new("-") && (path.is_dir() || path.as_os_str().as_bytes().ends_with(b"/"))
        };
        let (directory, file) = (output.filter(is_directory), output.filter(|path| !is_directory(path)));
        let mut formats: Vec<&F> = Vec::new();
        for name in to {
            let format = FileType::find(choices, name)?;
            formats.extend(
                formats.iter().all(|known| known.as_ref().name != format.as_ref().name).then_some(format),
            );
        }
        if formats.is_empty() {
            let by_name = file
                .filter(|file| matches!(Destination::of(file), Destination::File(_)))
                .map(|file| (file, file.file_name().unwrap_or_default().to_string_lossy()));
            formats.push(match by_name.map(|(file, name)| (file, FileType::for_file(choices, &name))) {
                Some((file, None)) => {
                    return usage(format!(
                        "the name {} does not say which format to write; choose one with --to",
                        file.display()
                    ));
                }
                Some((_, Some(format))) => format,
                None => FileType::find(choices, "table")?,
            });
        }

        let mut outputs = Vec::new();
        for &format in &formats {
            let within = directory.cloned().unwrap_or_default();
            let target = match file {
                Some(file) if formats.len() > 1 || is_split && !format.as_ref().has(Feature::Tabular) => {
                    return usage(format!(
                        "several outputs cannot all go to {}; name a directory, with a / at its end",
                        file.display()
                    ));
                }
                Some(file) => Target::Single(Destination::of(file)),
                None if directory.is_none() && format.as_ref().has(Feature::Tabular) => {
                    Target::Single(Destination::Stdout)
                }
                None if is_split => Target::Directory(within),
                None => Target::Single(Destination::of(
                    &within.join(format!("{stem}{}", format.as_ref().extension)),
                )),
            };
            if matches!(target, Target::Single(Destination::Stdout))
                && format.as_ref().has(Feature::Binary)
                && std::io::stdout().is_terminal()
            {
                return usage(format!(
                    "{} is binary, and is not written to a terminal; redirect it, or name a file with -o",
                    format.as_ref().name
                ));
            }
            outputs.push((format, target));
        }
        Ok(Self { outputs, stem, directory: directory.cloned() })
    }

    /// The files whose paths are known before anything is read.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.outputs.iter().filter_map(|(_, target)| match target {
            Target::Single(Destination::File(path)) => Some(path),
            _ => None,
        })
    }
}

/// The name of the only input, or `merged` for several, and from inside the input directory.
pub(super) fn stem_of(inputs: &[PathBuf]) -> String {
    let name =
        match inputs {
            [input] if input.is_dir() => {
                let is_outside =
                    |path: &PathBuf| !std::env::current_dir().is_ok_and(|here| here.starts_with(path));
                input.canonicalize().ok().filter(is_outside).and_then(|real| {
                    Some(input.file_name().or(real.file_name())?.to_string_lossy().into_owned())
                })
            }
            [input] if input.is_file() => {
                input.file_name().map(|name| without_extension(&name.to_string_lossy()).to_owned())
            }
            _ => None,
        };
    name.unwrap_or_else(|| "merged".into())
}

fn without_extension(name: &str) -> &str {
    let name = name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(name);
    let single = || {
        name.rsplit_once('.')
            .filter(|(_, ending)| ending.starts_with(char::is_alphabetic))
            .map(|(stem, _)| stem)
    };
    DOUBLE_ENDINGS
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .or_else(single)
        .filter(|stem| !stem.is_empty())
        .unwrap_or(name)
}

/// Gives each part of a split profile a relative path of its own, without its extension.
#[derive(Default)]
pub(super) struct PartNames {
    /// In lower case, since some file systems ignore it.
    taken: Set<String>,
}

impl PartNames {
    /// The input's own path, with its extension only where two would have the same name.
    pub(super) fn of_input(&mut self, inner: &Path) -> PathBuf {
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        let short = inner.with_file_name(without_extension(&name)).to_string_lossy().into_owned();
        self.unique(if self.taken.contains(&short.to_lowercase()) {
            inner.to_string_lossy().into()
        } else {
            short
        })
    }

    /// Label values are anyone's text, so only letters, digits and a few signs are kept.
    pub(super) fn of_values(&mut self, values: &[String]) -> PathBuf {
        let safe = |value: &String| {
            let words: Vec<_> = value
                .split(|c: char| !c.is_alphanumeric() && !"._-+=".contains(c))
                .filter(|word| !word.is_empty())
                .collect();
            Some(words.join("_").trim_start_matches(['.', '-', '_']).to_owned())
                .filter(|text| !text.is_empty())
                .unwrap_or("_".into())
        };
        let stem = values.iter().map(safe).collect::<Vec<_>>().join("-");
        self.unique(stem[..stem.floor_char_boundary(STEM_BYTES)].into())
    }

    fn unique(&mut self, stem: String) -> PathBuf {
        let mut candidates =
            std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        candidates.find(|name| self.taken.insert(name.to_lowercase())).unwrap_or_default().into()
    }
}
