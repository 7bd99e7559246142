//! What a filter says about itself. Nothing here reads its bits.

use super::layer::Layer;
use super::native::{Form, Native};
use super::params::Lifetime;
use super::redisbloom;
use super::window::Millis;
use super::{Filter, Kind};

pub struct Stats {
    /// The rate asked for, or the sum of such rates after a merge that brought layers.
    pub rate: f64,
    pub capacity: u64,
    pub layers: usize,
    /// Zero if the filter does not scale.
    pub expansion: u32,
    pub lifetime: Option<Lifetime>,
}

/// One stored layer, or a list, in the terms of BF.DEBUG.
pub struct LayerStats {
    pub bytes: u64,
    pub bits: u64,
    /// The bits that an item sets, or 0 in a list.
    pub hashes: u64,
    pub hash_width: u32,
    pub capacity: u64,
    pub items: u64,
    /// The rate when full.
    pub rate: f64,
}

/// The chance that any of several independent events happens.
pub(super) fn any_of(chances: impl Iterator<Item = f64>) -> f64 {
    chances.fold(0.0, |any, chance| any + chance * (1.0 - any))
}

impl Filter {
    /// The adds that answered 1, less those that have expired.
    pub fn items(&self, now: Millis) -> u64 {
        match &self.0 {
            Kind::Native(native) => native.items(),
            Kind::Window(window) => window.live(now).iter().map(|g| g.items).sum(),
            Kind::RedisBloom(filter) => filter.items(),
        }
    }

    /// The chance that a new item is reported present, from the item counts.
    pub fn estimated_rate(&self, now: Millis) -> f64 {
        match &self.0 {
            Kind::Native(native) => native.estimated_rate(),
            Kind::Window(window) => {
                any_of(window.live(now).iter().map(|g| g.filter.estimated_rate()))
            }
            Kind::RedisBloom(filter) => {
                any_of(filter.layers.iter().map(redisbloom::Layer::estimated_rate))
            }
        }
    }

    pub fn stats(&self, now: Millis) -> Stats {
        match &self.0 {
            Kind::Native(native) => {
                let (layers, capacity) = native.reported();
                let expansion = native.plan.expansion.get().into();
                Stats { rate: native.promised_rate(), capacity, layers, expansion, lifetime: None }
            }
            Kind::Window(window) => Stats {
                rate: window.plan.rate.get(),
                capacity: window.plan.capacity.get(),
                layers: window
                    .live(now)
                    .iter()
                    .map(|g| g.filter.reported().0)
                    .sum::<usize>()
                    .max(1),
                expansion: window.plan.expansion.get().into(),
                lifetime: Some(window.lifetime),
            },
            Kind::RedisBloom(filter) => Stats {
                rate: filter.promised_rate(),
                capacity: filter.capacity(),
                layers: filter.layers.len(),
                expansion: filter.expansion(),
                lifetime: None,
            },
        }
    }

    pub fn layer_stats(&self) -> Vec<LayerStats> {
        let Kind::RedisBloom(filter) = &self.0 else {
            return self.natives().flat_map(native_layers).collect();
        };
        let describe = |layer: &redisbloom::Layer| LayerStats {
            bytes: layer.data_len,
            bits: layer.bits,
            hashes: layer.hashes,
            hash_width: 64,
            capacity: layer.capacity,
            items: layer.items,
            rate: layer.error,
        };
        filter.layers.iter().map(describe).collect()
    }
}

fn native_layers(native: &Native) -> Vec<LayerStats> {
    let describe = |layer: &Layer| LayerStats {
        bytes: layer.lines.bytes(),
        bits: 8 * layer.lines.bytes(),
        hashes: u64::from(layer.shape.parts) * u64::from(layer.shape.lanes),
        hash_width: layer.width.map_or(128, |width| 8 * width as u32),
        capacity: layer.capacity,
        items: layer.items,
        rate: layer.shape.rate(layer.capacity),
    };
    match &native.form {
        Form::Chain(chain) => chain.layers.iter().map(describe).collect(),
        Form::List(list) => vec![LayerStats {
            bytes: list.bytes(),
            bits: 8 * list.bytes(),
            hashes: 0,
            hash_width: 8 * list.width() as u32,
            capacity: native.plan.head_capacity(),
            items: list.items(),
            rate: list.width().collision_rate(native.plan.head_capacity()),
        }],
    }
}
