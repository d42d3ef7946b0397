//! The address that a sample accessed, and its cache line, as perf names them.

use hists_core::data_types::CACHE_LINE;
use hists_core::model::Datum;
use hists_core::model::*;

use crate::format::Sample;

/// An address that is shown as a variable and an offset in it, or else as a number.
#[derive(Clone, Copy)]
pub struct DataAddress {
    marker: char,
    variable: SymbolId,
    number: u64,
}

/// Where a sample's access went.
pub struct DataAccess {
    pub object: ObjectId,
    pub address: DataAddress,
    pub line: DataAddress,
}

impl DataAccess {
    /// `places` are the locations of the accessed address and of its cache line's first byte.
    #[inline]
    pub fn new(sample: &Sample, places: [LocationId; 2], line_bias: u64, tables: &Tables) -> Self {
        let level = sample.mode.level();
        // As in perf, the sample's level alone says where to look.
        let [datum, line] = places.map(|place| {
            Some(&tables.locations[place])
                .filter(|it| it.level == level && it.object != ObjectId::UNKNOWN)
        });
        let address = |marker, place: Option<&Location>, unnamed: u64| match place
            .filter(|place| place.symbol != SymbolId::NONE)
        {
            Some(&Location { symbol, address, .. }) => {
                let number = address.wrapping_sub(tables.symbols[symbol].start);
                DataAddress { marker, variable: symbol, number }
            }
            None => DataAddress { marker, variable: SymbolId::NONE, number: unnamed },
        };
        // A line is named by its first byte, so that variables that share it share an entry.
        let first_byte = sample.address & !(CACHE_LINE - 1);
        Self {
            object: datum.map_or(ObjectId::UNKNOWN, |place| place.object),
            address: address(level.marker(), datum, sample.address),
            line: match line {
                Some(_) => address(level.marker(), line, first_byte.wrapping_sub(line_bias)),
                None => address('X', None, first_byte),
            },
        }
    }
}

impl DataAddress {
    /// Its value in [`ValueType::Address`](hists_core::model::ValueType), with its text in `text`.
    #[inline]
    pub fn datum<'a>(self, tables: &Tables, text: &'a mut String) -> Datum<'a> {
        text.clear();
        text.push('[');
        text.push(self.marker);
        text.push_str("] ");
        if self.variable != SymbolId::NONE {
            text.push_str(&tables.strings[tables.symbols[self.variable].name]);
            text.push('+');
        }
        Datum { number: self.number, text }
    }
}
