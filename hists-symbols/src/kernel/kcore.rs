//! The folder `kcore_dir` of `perf record --kcore`. Its file `kcore` is an ELF core file with the
//! kernel's code as it ran, patches included, and its file `kallsyms` names that code.

use std::path::Path;

use crate::binary::Format;
use crate::binary::placement::Placement;
use crate::elf::Elf;
use crate::files::Place;
use crate::kernel::kallsyms::Kallsyms;
use crate::symbols::table::AliasRule;
use crate::{Binary, Reason};

/// Whether `path` is such a folder.
pub fn is_kcore_folder(path: &Path) -> bool {
    ["kcore", "kallsyms"].iter().all(|name| path.join(name).is_file())
}

/// The kernel in `folder`, if it has the function `name` at `address`. Otherwise the folder is of
/// another kernel, or of another boot.
pub(crate) fn open(
    folder: &Path,
    (name, address): (&str, u64),
    rule: AliasRule,
) -> Result<Option<Binary>, Reason> {
    let place = Place::on_host(&folder.join("kallsyms"));
    let contents = place.read()?;
    let (table, _) = Kallsyms::new(contents.bytes.clone()).kernel(None, rule)?;
    if !table.at(address).is_some_and(|it| it.start == address && it.name.text() == name) {
        return Ok(None);
    }
    let core = Elf::open(Place::on_host(&folder.join("kcore")))?;
    let names =
        Binary::from_symbol_file(place, contents, Format::Kallsyms(table), Placement::Shifted(0));
    Ok(Some(names.with_core(core)))
}
