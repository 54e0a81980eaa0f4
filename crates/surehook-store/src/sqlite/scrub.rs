//! Overwrites the old copies of rows that `secure_delete` leaves in the database file.
//!
//! When SQLite moves rows between pages, it may leave their bytes in the unallocated middle of a
//! page. Deleting such a row later clears only its present place. No SQL reaches those bytes, and
//! SQLite never reads them, so they are zeroed here, in the file itself. Every changed page passes
//! through the write-ahead log, which therefore says where to look.
//!
//! The layouts are those of <https://www.sqlite.org/fileformat2.html>.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bytes::Buf;

use super::connection::WriteLock;

const LOG_HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

/// The first byte of a table's page. Rows are in the leaves, and an interior page may once have been one.
const TABLE_LEAF: u8 = 0x0d;
const TABLE_INTERIOR: u8 = 0x05;

/// A number in the log's header, which changes whenever the log starts over. Each frame repeats it.
pub(super) type Salt = [u8; 8];

pub(super) struct Scrubber {
    log: PathBuf,
    page_bytes: usize,
    /// Which run of the log has been read, and how many of its frames.
    read: (Salt, u64),
    /// Pages that had leftovers when they were logged.
    suspects: BTreeSet<u32>,
}

impl Scrubber {
    pub fn new(database: &Path, page_bytes: usize) -> Self {
        let mut log = database.as_os_str().to_owned();
        log.push("-wal");
        Self { log: log.into(), page_bytes, read: Default::default(), suspects: BTreeSet::new() }
    }

    /// Returns `None` if the log is empty.
    pub fn salt(&self) -> io::Result<Option<Salt>> {
        let mut salt = Salt::default();
        match File::open(&self.log).and_then(|log| log.read_exact_at(&mut salt, 16)) {
            Ok(()) => Ok(Some(salt)),
            Err(error)
                if [ErrorKind::NotFound, ErrorKind::UnexpectedEof].contains(&error.kind()) =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Looks for leftovers in those of the log's first `frames` that it has not seen.
    pub fn read_log(&mut self, salt: Salt, frames: u64) -> io::Result<()> {
        if self.read.0 != salt {
            self.read = (salt, 0);
        }
        let mut frame = vec![0; FRAME_HEADER_BYTES + self.page_bytes];
        let mut log = BufReader::with_capacity(256 << 10, File::open(&self.log)?);
        log.seek(SeekFrom::Start(LOG_HEADER_BYTES as u64 + self.read.1 * frame.len() as u64))?;
        while self.read.1 < frames {
            log.read_exact(&mut frame)?;
            let (header, page) = frame.split_at(FRAME_HEADER_BYTES);
            if header[8..16] != salt {
                // The log has just started over, and the next call reads it from its beginning.
                break;
            }
            if leftovers(page).is_some() {
                self.suspects.insert(number_at(header, 0));
            }
            self.read.1 += 1;
        }
        Ok(())
    }

    /// Clears the suspects, and returns whether the file has changed.
    ///
    /// The whole log must have been moved into the file.
    pub fn scrub(&mut self, file: &File, _: &WriteLock) -> io::Result<bool> {
        let changed = self.clear_pages(file, self.suspects.iter().copied())?;
        if changed {
            file.sync_data()?;
        }
        self.suspects.clear();
        Ok(changed)
    }

    /// Clears every page, and the free ones too, on the same conditions as [`Self::scrub`].
    pub fn scrub_all(&mut self, file: &File, _: &WriteLock) -> io::Result<()> {
        self.clear_pages(file, 1..=self.pages(file)?)?;

        let first_page = self.page(file, 1)?;
        let mut trunk = number_at(&first_page, 32);
        let mut free_pages = number_at(&first_page, 36);
        // A trunk holds the next trunk's number, a count, and that many numbers of free pages.
        while trunk != 0 {
            let page = self.page(file, trunk)?;
            let count = number_at(&page, 4);
            let end = 8 + 4 * count as usize;
            if count >= free_pages || end > page.len() {
                return Err(io::Error::new(ErrorKind::InvalidData, "its freelist is damaged"));
            }
            for at in (8..end).step_by(4) {
                let free = number_at(&page, at);
                if !is_blank(&self.page(file, free)?) {
                    self.zero(file, free, 0..page.len())?;
                }
            }
            self.zero(file, trunk, end..page.len())?;
            (trunk, free_pages) = (number_at(&page, 0), free_pages - count - 1);
        }
        file.sync_data()
    }

    fn clear_pages(&self, file: &File, numbers: impl Iterator<Item = u32>) -> io::Result<bool> {
        let pages = self.pages(file)?;
        let mut changed = false;
        // If someone has turned `auto_vacuum` on, a pointer map may begin as an interior page does.
        let has_pointer_maps = pages > 0 && number_at(&self.page(file, 1)?, 52) != 0;
        for number in numbers.filter(|&number| number <= pages) {
            let page = self.page(file, number)?;
            // Overflow and freelist pages begin with a page's number. In a file of hundreds of
            // gigabytes, its first byte could be that of a table's page.
            let is_certain = pages < u32::from(page[0]) << 24
                && !(has_pointer_maps && page[0] == TABLE_INTERIOR);
            if let Some(unallocated) = leftovers(&page).filter(|_| is_certain) {
                self.zero(file, number, unallocated)?;
                changed = true;
            }
        }
        Ok(changed)
    }

    fn pages(&self, file: &File) -> io::Result<u32> {
        Ok((file.metadata()?.len() / self.page_bytes as u64).try_into().unwrap_or(u32::MAX))
    }

    fn page(&self, file: &File, number: u32) -> io::Result<Vec<u8>> {
        let mut page = vec![0; self.page_bytes];
        file.read_exact_at(&mut page, self.offset(number)?).map(|()| page)
    }

    fn zero(&self, file: &File, number: u32, part: Range<usize>) -> io::Result<()> {
        file.write_all_at(&vec![0; part.len()], self.offset(number)? + part.start as u64)
    }

    /// Pages are numbered from 1.
    fn offset(&self, number: u32) -> io::Result<u64> {
        let index = number.checked_sub(1).ok_or(ErrorKind::InvalidData)?;
        Ok(u64::from(index) * self.page_bytes as u64)
    }
}

/// If this is a table's page whose unallocated middle is not blank, returns that middle.
fn leftovers(page: &[u8]) -> Option<Range<usize>> {
    let header_bytes = match page[0] {
        TABLE_LEAF => 8,
        TABLE_INTERIOR => 12,
        _ => return None,
    };
    let field = |at: usize| usize::from((&page[at..]).get_u16());
    // After the header come two bytes for each row. The rows themselves fill the page from its end.
    let rows = field(3);
    let content_start = field(5);
    let unallocated =
        header_bytes + 2 * rows..if content_start == 0 { 65_536 } else { content_start };
    (!is_blank(page.get(unallocated.clone())?)).then_some(unallocated)
}

fn is_blank(bytes: &[u8]) -> bool {
    static BLANK: [u8; 65_536] = [0; 65_536];
    bytes == &BLANK[..bytes.len()]
}

fn number_at(bytes: &[u8], at: usize) -> u32 {
    (&bytes[at..]).get_u32()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_with_auto_vacuum_keeps_its_pointer_maps() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("surehook.db");
        let fill = "PRAGMA page_size = 4096; PRAGMA auto_vacuum = FULL;
            CREATE TABLE t (body);
            WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
            INSERT INTO t SELECT randomblob(2500) FROM n";
        rusqlite::Connection::open(&path).unwrap().execute_batch(fill).unwrap();
        let file = File::options().read(true).write(true).open(&path).unwrap();
        let scrubber = Scrubber::new(&path, 4_096);
        let maps = || (2..6_000).step_by(820).map(|number| scrubber.page(&file, number).unwrap());
        let before: Vec<_> = maps().collect();
        assert!(before.iter().any(|map| leftovers(map).is_some()));

        scrubber.clear_pages(&file, 1..=6_000).unwrap();

        assert!(maps().eq(before));
    }
}
