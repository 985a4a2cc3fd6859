//! Which formats are written, and where.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::args::{Common, Outputs};
use super::staging::Destination;
use crate::{Error, Feature, FileType, Pipeline, ReadOptions};

/// Endings of two parts, which come off an input's name whole.
const DOUBLE_ENDINGS: [&str; 4] = [".speedscope.json", ".profconv.json", ".pb", ".tar"];

#[derive(PartialEq)]
pub(super) enum Target {
    /// One destination; the tables of a split profile follow each other in it.
    Single(Destination),
    /// A file per part, in this directory.
    Directory(PathBuf),
}

const STDOUT: Target = Target::Single(Destination::Stdout);

pub(super) struct Plan<'a, F> {
    pub outputs: Vec<(&'a F, Target)>,
    /// What the inputs are called together.
    pub stem: String,
    /// The directory that `-o` names.
    pub directory: Option<PathBuf>,
    /// Whether `-o` names a file. Otherwise profconv chooses the names.
    pub names_file: bool,
    pub is_forced: bool,
    pub is_split: bool,
}

impl<'a, F: AsRef<FileType>> Plan<'a, F> {
    pub(super) fn new(args: &Outputs, stem: String, is_split: bool, choices: &'a [F]) -> Result<Self, Error> {
        let directory = args.output.clone().filter(|path| is_directory(path));
        let file = args.output.as_ref().filter(|_| directory.is_none());
        let formats = formats(&args.to, file, choices)?;
        let mut outputs = Vec::new();
        for &format in &formats {
            let file_type @ FileType { name, extension, .. } = format.as_ref();
            let is_tabular = file_type.has(Feature::Tabular);
            let within = directory.clone().unwrap_or_default();
            let target = match file {
                Some(file) if formats.len() > 1 || is_split && !is_tabular => {
                    return Err(Error::Option(format!(
                        "several outputs cannot all go to {}; name a directory, with a / at its end",
                        file.display()
                    )));
                }
                Some(file) => Target::Single(Destination::of(file)),
                None if directory.is_none() && is_tabular => STDOUT,
                None if is_split => Target::Directory(within),
                None => Target::Single(Destination::of(&within.join(format!("{stem}{extension}")))),
            };
            if target == STDOUT && file_type.has(Feature::Binary) && std::io::stdout().is_terminal() {
                return Err(Error::Option(format!(
                    "{name} is binary, and is not written to a terminal; redirect it, or name a file with -o"
                )));
            }
            outputs.push((format, target));
        }
        Ok(Self { outputs, stem, directory, names_file: file.is_some(), is_forced: args.force, is_split })
    }

    /// The outputs, in runs that can share a shaped profile. The matched profile is last, since the summary
    /// is of it, and standard output is last of all, when the files are safe.
    pub(super) fn batches(&self) -> Vec<Vec<&(&'a F, Target)>> {
        let mut outputs: Vec<_> = self.outputs.iter().collect();
        outputs.sort_by_key(|(format, target)| {
            let lacks = |feature| !format.as_ref().has(feature);
            (lacks(Feature::Unmatched), lacks(Feature::AllLabels), lacks(Feature::Order), *target == STDOUT)
        });
        outputs.chunk_by(|a, b| Pipeline::shapes_alike(a.0.as_ref(), b.0.as_ref())).map(Vec::from).collect()
    }

    /// The options of reading, which leave out what the outputs are about to replace.
    pub(super) fn read_options(&self, common: &Common) -> ReadOptions {
        let place = |(_, target): &(_, Target)| match target {
            Target::Single(Destination::File(path)) => Some(path.clone()),
            Target::Directory(directory) => Some(Path::new(".").join(directory)),
            Target::Single(_) => None,
        };
        let mut reading = common.read_options();
        reading.outputs = self.outputs.iter().filter_map(place).collect();
        reading.replaced = self.files().chain(&common.report).filter(|_| self.is_forced).cloned().collect();
        reading
    }

    /// The files whose paths are known before anything is read.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.outputs.iter().filter_map(|(_, target)| match target {
            Target::Single(Destination::File(path)) => Some(path),
            _ => None,
        })
    }
}

fn is_directory(path: &Path) -> bool {
    let ends_in_separator = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    path != Path::new("-") && (ends_in_separator || path.is_dir())
}

/// The formats that `--to` names, each once; or else the one that the output's name asks for; or else the table.
fn formats<'a, F: AsRef<FileType>>(
    to: &[String],
    file: Option<&PathBuf>,
    choices: &'a [F],
) -> Result<Vec<&'a F>, Error> {
    if !to.is_empty() {
        let named: Vec<&F> = to.iter().map(|name| FileType::find(choices, name)).try_collect()?;
        return Ok(named.into_iter().unique_by(|format| format.as_ref().name).collect());
    }
    let Some(file) = file.filter(|file| matches!(Destination::of(file), Destination::File(_))) else {
        return Ok(vec![FileType::find(choices, "table")?]);
    };
    let format = FileType::for_file(choices, &file.file_name().unwrap_or_default().to_string_lossy());
    let unknown =
        format!("the name {} does not say which format to write; choose one with --to", file.display());
    Ok(vec![format.ok_or(Error::Option(unknown))?])
}

/// The name of the only input, or `merged` for several, and from inside the input directory.
pub(super) fn stem_of(inputs: &[PathBuf]) -> String {
    let name = match inputs {
        [input] if input.is_dir() => name_from_outside(input),
        [input] if input.is_file() => {
            input.file_name().map(|name| without_extension(&name.to_string_lossy()).to_owned())
        }
        _ => None,
    };
    name.unwrap_or_else(|| "merged".into())
}

/// A directory's name, unless the current directory is inside it.
fn name_from_outside(directory: &Path) -> Option<String> {
    let real = directory.canonicalize().ok()?;
    if Path::new(".").canonicalize().is_ok_and(|here| here.starts_with(&real)) {
        return None;
    }
    Some(directory.file_name().or(real.file_name())?.to_string_lossy().into_owned())
}

pub(super) fn without_extension(name: &str) -> &str {
    let name = name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(name);
    let single = name.rsplit_once('.').filter(|(_, ending)| ending.starts_with(char::is_alphabetic));
    let double = DOUBLE_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending));
    double.or(single.map(|(stem, _)| stem)).filter(|stem| !stem.is_empty()).unwrap_or(name)
}
