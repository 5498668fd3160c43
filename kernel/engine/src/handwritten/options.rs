//! The lines of `%%kernel` and `%%sycl`, as data. Sizes stay Python text, to be evaluated at each launch.

use syclab_lang::ir::DType;
use syclab_lang::{Halt, Result, value_error};

use super::tokens::{is_identifier, is_keyword};

const KERNEL_OPTIONS: [&str; 8] =
    ["--range", "--local", "--scratch", "--reduce", "--sub-group", "--requires", "--unchecked", "--name"];
const OPERATIONS: [&str; 9] =
    ["plus", "multiplies", "minimum", "maximum", "bit_and", "bit_or", "bit_xor", "logical_and", "logical_or"];

#[derive(Debug, Default)]
pub struct KernelOptions {
    pub range: String,
    pub local: Option<String>,
    pub scratch: Vec<Scratch>,
    pub reductions: Vec<Reduction>,
    pub sub_group: Option<String>,
    pub requires: Vec<String>,
    pub unchecked: bool,
    pub name: Option<String>,
}

#[derive(Debug)]
pub struct Scratch {
    pub name: String,
    pub dtype: DType,
    pub shape: String,
}

#[derive(Debug)]
pub struct Reduction {
    pub name: String,
    /// The name of a SYCL function object.
    pub operation: &'static str,
}

impl KernelOptions {
    /// A value runs to the next option, so it may hold spaces.
    pub fn parse(line: &str) -> Result<Self> {
        let mut options = Self::default();
        let line = format!(" {}", line.split('#').next().unwrap_or_default().replace('\t', " "));
        let mut parts = line.split(" --");
        if let Some(stray) = parts.next().map(str::trim).filter(|stray| !stray.is_empty()) {
            return Err(value_error(format!("`{stray}` belongs to no option")).hint(KERNEL_USAGE));
        }
        for part in parts {
            let (option, value) = part.split_once([' ', '=']).unwrap_or((part, ""));
            options.set(&format!("--{option}"), value.trim().trim_matches(['"', '\'']))?;
        }
        if options.range.is_empty() {
            return Err(value_error("`%%kernel` needs a `--range`").hint(KERNEL_USAGE));
        }
        if options.local.is_none() && !options.scratch.is_empty() {
            return Err(value_error("`--scratch` is memory of a work-group, so it needs `--local`")
                .hint("add the work-group's size, as in `--local 16,16`"));
        }
        let mut declared = options.declared_names();
        declared.sort_unstable();
        match declared.array_windows().find(|[a, b]| a == b) {
            Some([name, _]) => Err(value_error(format!("`{name}` is declared twice"))),
            None => Ok(options),
        }
    }

    /// The names that the options give to the kernel's body.
    pub fn declared_names(&self) -> Vec<&str> {
        let scratch = self.scratch.iter().map(|scratch| scratch.name.as_str());
        scratch.chain(self.reductions.iter().map(|reduction| reduction.name.as_str())).collect()
    }

    fn set(&mut self, option: &str, value: &str) -> Result<()> {
        let words = || value.split([',', ' ']).filter(|word| !word.is_empty());
        match option {
            _ if !KERNEL_OPTIONS.contains(&option) => {
                let unknown = value_error(format!("`%%kernel` has no option `{option}`"));
                return Err(unknown
                    .hint(format!("it has {}", KERNEL_OPTIONS.join(", ")))
                    .suggest(option, KERNEL_OPTIONS));
            }
            "--unchecked" if value.is_empty() => self.unchecked = true,
            "--unchecked" => return Err(value_error("`--unchecked` takes no value")),
            _ if value.is_empty() => return Err(value_error(format!("`{option}` needs a value")).hint(KERNEL_USAGE)),
            "--range" => self.range = value.into(),
            "--local" => self.local = Some(value.into()),
            "--sub-group" => self.sub_group = Some(value.into()),
            "--requires" => self.requires.extend(words().map(String::from)),
            "--name" if is_identifier(value) => self.name = Some(value.into()),
            "--name" => return Err(value_error(format!("`{value}` cannot be a name"))),
            "--reduce" => self.reductions.extend(words().map(parse_reduction).collect::<Result<Vec<_>>>()?),
            _ => self.scratch.extend(split_after_brackets(value).map(parse_scratch).collect::<Result<Vec<_>>>()?),
        }
        Ok(())
    }
}

const KERNEL_USAGE: &str = "write `%%kernel --range n,n`, with `--local 16,16` for an nd_range";

/// `a:f[s[0]], b:f[2]` is two parts.
fn split_after_brackets(value: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let ends = move |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ']' && depth == 0
    };
    value.split_inclusive(ends).map(|part| part.trim_matches([',', ' '])).filter(|part| !part.is_empty())
}

fn variable(name: &str) -> Option<String> {
    let name = name.trim();
    (is_identifier(name) && !is_keyword(name) && name != "item").then(|| name.into())
}

fn parse_scratch(text: &str) -> Result<Scratch> {
    let parsed = || {
        let (name, rest) = text.split_once(':')?;
        let (type_name, shape) = rest.strip_suffix(']')?.split_once('[')?;
        let dtype = match type_name.trim() {
            "float" | "double" => DType::F64,
            "int" => DType::I64,
            other => DType::ALL.into_iter().find(|dtype| dtype.name() == other)?,
        };
        Some(Scratch { name: variable(name)?, dtype, shape: shape.into() })
    };
    parsed()
        .ok_or_else(|| unreadable("--scratch", text, "write a free name, a type and a shape: `tile:float32[16,16]`"))
}

fn parse_reduction(text: &str) -> Result<Reduction> {
    let parsed = || {
        let (name, operation) = text.split_once(':')?;
        let operation = match operation {
            "min" => "minimum",
            "max" => "maximum",
            other => OPERATIONS.into_iter().find(|&known| known == other)?,
        };
        Some(Reduction { name: variable(name)?, operation })
    };
    let hint =
        || format!("write a free name and an operation, as in `total:plus`; there are {}", OPERATIONS.join(", "));
    parsed().ok_or_else(|| unreadable("--reduce", text, &hint()))
}

fn unreadable(option: &str, text: &str, hint: &str) -> Halt {
    value_error(format!("cannot read `{option} {text}`")).hint(hint)
}

#[derive(Debug, Default)]
pub struct SyclOptions {
    /// For the compiler: flags and further source files.
    pub build: Vec<String>,
    /// For `main`.
    pub arguments: Option<Vec<String>>,
}

impl SyclOptions {
    pub fn parse(line: &str) -> Result<Self> {
        let words = shlex::split(line).ok_or_else(|| value_error("a quote on the `%%sycl` line is not closed"))?;
        let (mut words, mut options) = (words.into_iter(), Self::default());
        while let Some(word) = words.next() {
            match word.as_str() {
                "--args" => options.arguments = Some(words.by_ref().collect()),
                "-I" | "-D" | "-L" | "-l" => {
                    let value = words.next().ok_or_else(|| value_error(format!("`{word}` needs a value")))?;
                    options.build.push(word + &value);
                }
                _ if ["-I", "-D", "-L", "-l", "-O", "-W", "-g", "-std="].iter().any(|flag| word.starts_with(flag)) => {
                    options.build.push(word);
                }
                _ if word.starts_with('-') => {
                    return Err(value_error(format!("`%%sycl` has no option `{word}`"))
                        .hint("it takes -I, -D, -L, -l, -O, -W, -g, -std=, source files, and last `--args ...`"));
                }
                // The compiler would take a leading `@` for a file of options.
                _ if std::path::Path::new(&word).is_file() => {
                    options.build.push(if word.starts_with('@') { format!("./{word}") } else { word });
                }
                _ => return Err(value_error(format!("there is no source file `{word}` in the notebook's folder"))),
            }
        }
        Ok(options)
    }
}
