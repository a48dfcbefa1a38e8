//! Shapes on a phylogeny: Blomberg's K for many variables (Adams 2014), and ancestral states.

use faer::Mat;
use rand::seq::SliceRandom;
use serde::Deserialize;

use super::linear::{centred, columns, compressed, in_batches, p_value};
use crate::numerics::dense::flatten;
use crate::tree::{Phylogeny, Tree};
use crate::{Error, Job, Result};

#[derive(Deserialize)]
pub struct SignalRequest {
    pub tree: Phylogeny,
    pub permutations: usize,
}

pub struct Signal {
    pub k: f64,
    pub permuted: Vec<f64>,
    pub p_value: f64,
}

/// The residuals' ordinary sum of squares over their generalised one, beside what Brownian motion would give.
/// Contrasts give the second in time linear in the species.
pub fn signal(request: &SignalRequest, values: &[f64], job: Job) -> Result<Signal> {
    let tree = Tree::new(&request.tree)?;
    let (contrasts, count) = (tree.contrasts(1.0, |_| 0.0)?, tree.tips.len());
    let (raw, shapes) = (columns(values, count), centred(columns(values, count)));
    let total = shapes.squared_norm_l2();
    if total <= 1e-24 * raw.squared_norm_l2() {
        return Err(Error::ExactFit);
    }
    let shapes = compressed(shapes, job)?;
    // Whitening leaves the root of 1'C⁻¹1 in the root's row.
    let root_precision =
        contrasts.whitened(Mat::ones(count, 1).as_ref())[(contrasts.root, 0)].powi(2);
    let depths: f64 = tree.tips.iter().map(|&tip| tree.nodes[tip].depth).sum();
    let expected = (depths - count as f64 / root_precision) / (count - 1) as f64;
    let k = |order: &[usize], tips: &mut Mat<f64>| {
        for (tip, &own) in order.iter().enumerate() {
            tips.col_as_slice_mut(tip).copy_from_slice(shapes.col_as_slice(own));
        }
        let generalised = contrasts.sum_of_squares(tips);
        (total + count as f64 * tips.col(contrasts.root).squared_norm_l2()) / generalised / expected
    };
    let identity: Vec<usize> = (0..count).collect();
    let permuted = in_batches(request.permutations, 16, job, |copies, job| {
        let (mut rng, mut order, mut tips) = (job.rng(), identity.clone(), shapes.clone());
        let draw = |_| {
            order.shuffle(&mut rng);
            job.check().map(|()| k(&order, &mut tips))
        };
        (0..copies).map(draw).collect()
    })?;
    let k = k(&identity, &mut shapes.clone());
    Ok(Signal { k, p_value: p_value(k, permuted.iter().copied()), permuted })
}

pub struct Ancestry {
    /// With a row for each node, the root first.
    pub states: Vec<f64>,
    /// The row of each node's parent.
    pub parents: Vec<usize>,
}

/// `values` has a row for each specimen.
pub fn ancestry(phylogeny: &Phylogeny, values: &[f64], _: Job) -> Result<Ancestry> {
    let tree = Tree::new(phylogeny)?;
    let rows = columns(values, values.len() / tree.tips.len());
    Ok(Ancestry {
        states: flatten(tree.ancestral_states(rows).as_ref()),
        parents: tree.nodes.iter().map(|node| node.parent).collect(),
    })
}
