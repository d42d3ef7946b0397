//! What the names in `-F`, `--sort` and their like stand for, before any stream is read.
//!
//! A name that `--map` or `--ratio` makes wins over the built-in name that it abbreviates. After
//! `--ratio r=...`, for example, `--order-by r` means the ratio and not the key `run`.

use hists_core::events::latency;
use hists_core::keys::known_in_advance;
use hists_core::model::Meta;
use hists_core::report::Field;

use super::Plan;

pub struct Vocabulary {
    mapped_keys: Vec<String>,
    ratios: Vec<String>,
}

impl Vocabulary {
    pub fn of(plan: &Plan) -> Self {
        Self {
            mapped_keys: plan.collapse.map.iter().map(|map| map.name.clone()).collect(),
            ratios: plan.sort.ratio.iter().map(|ratio| ratio.name.clone()).collect(),
        }
    }

    /// The full name of the key that `name` stands for.
    pub fn key<'a>(&self, name: &'a str) -> Option<&'a str> {
        if self.is_users(name) {
            return self.mapped_keys.iter().any(|key| key == name).then_some(name);
        }
        known_in_advance(name).map(|key| key.name)
    }

    /// The built-in number of an entry that `name` stands for.
    pub fn number(&self, name: &str) -> Option<Field> {
        let field = Field::parse(name, &Meta::default()).ok();
        field.filter(|field| !matches!(field, Field::Key(_)) && !self.is_users(name))
    }

    pub fn knows(&self, name: &str) -> bool {
        let is_built_in = self.number(name).is_some() || self.key(name).is_some();
        is_built_in || self.is_users(name) || latency::is_field(name)
    }

    fn is_users(&self, name: &str) -> bool {
        self.mapped_keys.iter().chain(&self.ratios).any(|own| own == name)
    }
}
