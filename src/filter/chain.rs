//! The layers of a native filter. An item is present if any layer has it.

use super::batch::{Hashes, Layers, Picks};
use super::error::{Error, Result};
use super::hash::Hash;
use super::kernel::with_kernel;
use super::layer::Layer;
use super::memory::{Allowance, Mover, insert_layer};
use super::plan::Plan;

pub(super) struct Chain {
    /// Layers that a merge brought, then at least one of the filter's own. The last takes adds.
    pub layers: Box<[Layer]>,
    /// How many layers a merge brought.
    pub adopted: usize,
    /// The sum of the rates of the filters that they came from.
    pub adopted_rate: f64,
}

impl Chain {
    pub fn new(first: Layer) -> Box<Self> {
        Box::new(Self { layers: Box::new([first]), adopted: 0, adopted_rate: 0.0 })
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Box<Self>> {
        let layers = self.layers.iter().map(|layer| layer.try_clone(allowance));
        Ok(Box::new(Self { layers: layers.collect::<Result<_>>()?, ..*self }))
    }

    pub fn own(&self) -> &[Layer] {
        &self.layers[self.adopted..]
    }

    pub fn grow(&mut self, plan: &Plan, allowance: &mut Allowance) -> Result<()> {
        if !plan.expansion.scales() {
            return Err(Error::Full);
        }
        let (blueprint, end) = (plan.blueprint(self.own().len()), self.layers.len());
        insert_layer(&mut self.layers, end, || Layer::new(blueprint, allowance))
    }

    /// Stores an item that is known to be new, whatever the layers would answer.
    pub fn force(&mut self, hash: Hash, plan: &Plan, allowance: &mut Allowance) -> Result<()> {
        if self.newest().items == self.newest().capacity {
            self.grow(plan, allowance)?;
        }
        self.newest().force(hash);
        Ok(())
    }

    #[inline]
    fn newest(&mut self) -> &mut Layer {
        &mut self.layers[self.layers.len() - 1]
    }

    pub fn adopt(&mut self, make: impl FnOnce() -> Result<Layer>) -> Result<()> {
        insert_layer(&mut self.layers, self.adopted, make)?;
        self.adopted += 1;
        Ok(())
    }

    /// Removes the picks that may be present. `fetched` parts of the last layer are on their way.
    pub fn drop_present(&self, hashes: &Hashes, picks: &mut Picks, fetched: u8) {
        drop_present(&self.layers, hashes, picks, fetched);
    }

    pub fn relocate(&mut self, mover: &mut Mover) {
        mover.slice(&mut self.layers);
        self.layers.iter_mut().for_each(|layer| layer.lines.relocate(mover));
    }
}

/// Later layers hold more items, so they go first.
fn drop_present(layers: &[Layer], hashes: &Hashes, picks: &mut Picks, mut fetched: u8) {
    with_kernel!(hashes.len(), kernel => for layer in layers.iter().rev() {
        if picks.is_empty() {
            break;
        }
        picks.remove(layer.present(kernel, hashes, *picks, std::mem::take(&mut fetched)));
    });
}

impl Layers for Chain {
    fn drop_known(&self, hashes: &Hashes, picks: &mut Picks) {
        if let [older @ .., _] = &*self.layers
            && !older.is_empty()
        {
            drop_present(older, hashes, picks, 0);
        }
    }

    fn fill(&mut self, hashes: &Hashes, picks: Picks, added: &mut Picks) -> Option<usize> {
        let newest = self.newest();
        with_kernel!(hashes.len(), kernel => newest.fill(kernel, hashes, picks, added))
    }
}
