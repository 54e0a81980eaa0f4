//! The repository's Markdown files, split into prose and fenced code.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Page {
    pub path: PathBuf,
    /// Every line that is outside a fenced block.
    pub prose: String,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// The words after the opening fence.
    pub info: String,
    pub text: String,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

impl Page {
    /// A relative path starts at the repository's root.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = root().join(path);
        let text = fs::read_to_string(&path).unwrap();
        let mut page = Self { path, prose: String::new(), blocks: Vec::new() };
        let mut open: Option<Block> = None;
        for line in text.lines() {
            match (line.strip_prefix("```"), &mut open) {
                (Some(_), Some(_)) => page.blocks.extend(open.take()),
                (Some(info), None) => open = Some(Block { info: info.into(), text: String::new() }),
                (None, Some(block)) => block.text += &format!("{line}\n"),
                (None, None) => page.prose += &format!("{line}\n"),
            }
        }
        assert!(open.is_none(), "{} has a code block with no end", page.path.display());
        page
    }

    pub fn all() -> Vec<Self> {
        let mut pages = Vec::new();
        let mut folders = vec![root()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let entry = entry.unwrap();
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.starts_with('.') || name == "target" || name == "node_modules" {
                    continue;
                }
                if entry.file_type().unwrap().is_dir() {
                    folders.push(entry.path());
                } else if name.ends_with(".md") {
                    pages.push(Self::read(entry.path()));
                }
            }
        }
        assert!(pages.len() > 30, "only {} pages were found", pages.len());
        pages
    }

    /// The targets of its links and images, without those on other sites.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let targets = self.prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        targets.filter(|target| !target.contains("://"))
    }

    /// Each piece of text that stands between backticks.
    pub fn code_spans(&self) -> impl Iterator<Item = &str> {
        self.prose.split('`').skip(1).step_by(2)
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        let headings = self.prose.lines().filter(|line| line.starts_with('#'));
        headings.map(|line| line.trim_start_matches('#').trim())
    }

    /// Whether a heading has this anchor, as GitHub makes them.
    pub fn has_anchor(&self, anchor: &str) -> bool {
        self.headings().any(|heading| {
            let mut made = heading.to_lowercase().replace(' ', "-");
            made.retain(|letter| letter.is_alphanumeric() || letter == '-' || letter == '_');
            made == anchor
        })
    }
}
