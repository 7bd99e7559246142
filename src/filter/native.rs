//! A native filter without a window: a list while it is small, then a chain of layers.

use super::batch::{self, Hashes, Picks, Stop};
use super::chain::Chain;
use super::error::{Error, Result};
use super::layer::Layer;
use super::list::List;
use super::memory::{Allowance, Mover};
use super::plan::{Plan, Schedule};

pub(super) struct Native {
    pub plan: Plan,
    pub form: Form,
}

pub(super) enum Form {
    List(List),
    Chain(Box<Chain>),
}

impl Native {
    pub fn new(plan: Plan, allowance: &mut Allowance) -> Result<Self> {
        let form = match plan.width() {
            Some(width) => {
                if plan.schedule == Schedule::Sized {
                    allowance.check(plan.head_bytes())?;
                }
                Form::List(List::new(width, []))
            }
            None => Form::Chain(Chain::new(Layer::new(plan.blueprint(0), allowance)?)),
        };
        Ok(Self { plan, form })
    }

    pub fn try_clone(&self, allowance: &mut Allowance) -> Result<Self> {
        let form = match &self.form {
            Form::List(list) => allowance.take(list.bytes()).map(|()| Form::List(list.clone()))?,
            Form::Chain(chain) => Form::Chain(chain.try_clone(allowance)?),
        };
        Ok(Self { plan: self.plan, form })
    }

    pub fn layers(&self) -> &[Layer] {
        match &self.form {
            Form::List(_) => &[],
            Form::Chain(chain) => &chain.layers,
        }
    }

    pub fn layers_mut(&mut self) -> &mut [Layer] {
        match &mut self.form {
            Form::List(_) => &mut [],
            Form::Chain(chain) => &mut chain.layers,
        }
    }

    /// The chain, after pouring the list into a first layer if need be.
    pub fn chain(&mut self, allowance: &mut Allowance) -> Result<&mut Chain> {
        match self.form {
            Form::Chain(ref mut chain) => Ok(chain),
            Form::List(ref list) => {
                self.form = Form::Chain(poured(list, &self.plan, allowance)?);
                self.chain(allowance)
            }
        }
    }

    /// See `Chain::drop_present`.
    pub fn drop_present(&self, hashes: &Hashes, picks: &mut Picks, fetched: u8) {
        match &self.form {
            Form::List(list) => {
                let fingerprint = |position: usize| list.width().fingerprint(hashes[position]);
                *picks = picks.filter(|position| list.gap_for(fingerprint(position)).is_some());
            }
            Form::Chain(chain) => chain.drop_present(hashes, picks, fetched),
        }
    }

    /// Adds the picks in order, and notes the new ones in `added`.
    pub fn add(
        &mut self,
        hashes: &Hashes,
        picks: &mut Picks,
        added: &mut Picks,
        allowance: &mut Allowance,
    ) -> std::result::Result<(), Stop> {
        let plan = self.plan;
        match &mut self.form {
            Form::Chain(chain) => {
                batch::add(&mut **chain, hashes, picks, added, |chain| chain.grow(&plan, allowance))
            }
            Form::List(list) => {
                let Some(position) = fill_list(list, &plan, hashes, *picks, added, allowance)?
                else {
                    return Ok(());
                };
                // Replicas hear only of adds that stored something. So the form changes together
                // with the add that needs it, and that add counts even if its bits were all set.
                let stop = |error| Stop { position, error };
                let mut chain = poured(list, &plan, allowance).map_err(stop)?;
                chain.force(hashes[position], &plan, allowance).map_err(stop)?;
                self.form = Form::Chain(chain);
                added.insert_if(position, true);
                picks.remove(Picks::first(position + 1));
                self.add(hashes, picks, added, allowance)
            }
        }
    }

    pub fn items(&self) -> u64 {
        match &self.form {
            Form::List(list) => list.items(),
            Form::Chain(chain) => chain.layers.iter().map(|layer| layer.items).sum(),
        }
    }

    /// The bytes outside this struct.
    #[inline]
    pub fn bytes(&self) -> u64 {
        match &self.form {
            Form::List(list) => list.bytes(),
            Form::Chain(chain) => chain.layers.iter().map(Layer::bytes).sum(),
        }
    }

    /// The layers and the capacity as users count them. An adopted layer takes no more adds.
    pub fn reported(&self) -> (usize, u64) {
        match &self.form {
            Form::List(list) => self.plan.reported(1, list.items()),
            Form::Chain(chain) => {
                let (layers, room) = self.plan.reported(chain.own().len(), chain.own()[0].items);
                let adopted = chain.layers[..chain.adopted].iter().map(|layer| layer.items);
                (layers + chain.adopted, room + adopted.sum::<u64>())
            }
        }
    }

    /// The layers after the first, as users count them.
    #[inline]
    pub fn growths(&self) -> usize {
        match self.plan.schedule {
            Schedule::Unsized => self.reported().0 - 1,
            Schedule::Sized | Schedule::Generation => self.layers().len().saturating_sub(1),
        }
    }

    /// The rate that the filter keeps however it grows.
    pub fn promised_rate(&self) -> f64 {
        match &self.form {
            Form::List(_) => self.plan.rate.get(),
            Form::Chain(chain) => (self.plan.rate.get() + chain.adopted_rate).min(1.0),
        }
    }

    pub fn estimated_rate(&self) -> f64 {
        match &self.form {
            Form::List(list) => list.width().collision_rate(list.items()),
            Form::Chain(chain) => {
                super::stats::any_of(chain.layers.iter().map(Layer::estimated_rate))
            }
        }
    }

    pub fn relocate(&mut self, mover: &mut Mover) {
        match &mut self.form {
            Form::List(list) => list.relocate(mover),
            Form::Chain(chain) => {
                mover.boxed(chain);
                chain.relocate(mover);
            }
        }
    }
}

fn poured(list: &List, plan: &Plan, allowance: &mut Allowance) -> Result<Box<Chain>> {
    let mut first = Layer::new(plan.blueprint(0), allowance)?;
    first.pour(list.iter());
    Ok(Chain::new(first))
}

/// Gives the position of the first new item for which the list must become a layer.
fn fill_list(
    list: &mut List,
    plan: &Plan,
    hashes: &Hashes,
    picks: Picks,
    added: &mut Picks,
    allowance: &mut Allowance,
) -> std::result::Result<Option<usize>, Stop> {
    let width = list.width();
    let limit = plan.list_limit(width);
    for position in picks.each() {
        let fingerprint = width.fingerprint(hashes[position]);
        let Some(gap) = list.gap_for(fingerprint) else { continue };
        let stop = |error| Stop { position, error };
        if !plan.expansion.scales() && list.items() >= plan.capacity.get() {
            return Err(stop(Error::Full));
        }
        if list.items() >= limit {
            return Ok(Some(position));
        }
        allowance.take(width as u64).and_then(|()| list.insert(gap, fingerprint)).map_err(stop)?;
        added.insert_if(position, true);
    }
    Ok(None)
}
