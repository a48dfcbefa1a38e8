//! Brownian motion on a phylogeny, in time linear in the tips.
//!
//! Rows at tips i and j have the covariance `λ C[i, j]`, where C is the length of the path that they share from
//! the root, and rows at one tip have `C[i, i]` (Pagel 1999). Each row may add a variance of its own. Felsenstein's
//! (1985) contrasts whiten such rows, so no matrix is ever formed.

use faer::{Mat, MatRef};
use serde::Deserialize;

use crate::{Error, Result};

/// A tree as ape keeps it, with nodes counted from 0.
#[derive(Debug, Clone, Deserialize)]
pub struct Phylogeny {
    pub parent: Vec<usize>,
    pub child: Vec<usize>,
    pub length: Vec<f64>,
    /// The node of each row's tip.
    pub tip: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    /// Its number in the [`Phylogeny`].
    pub number: usize,
    /// Its parent's place in [`Tree::nodes`]. The root is its own.
    pub parent: usize,
    pub length: f64,
    /// Its distance from the root.
    pub depth: f64,
    pub is_tip: bool,
}

/// The part of a phylogeny that joins the rows, rooted at their last common ancestor.
#[derive(Debug, Clone)]
pub struct Tree {
    /// The root is first, and each node follows its parent.
    pub nodes: Vec<Node>,
    /// The place in `nodes` of each row's tip.
    pub tips: Vec<usize>,
    /// The mean depth of the rows.
    pub height: f64,
}

impl Tree {
    pub fn new(phylogeny: &Phylogeny) -> Result<Self> {
        let Phylogeny { parent, child, length, tip } = phylogeny;
        let count = parent.iter().chain(child).chain(tip).max().map_or(0, |last| last + 1);
        let mut edge_above = vec![None; count];
        for (edge, &node) in child.iter().enumerate() {
            if edge_above[node].replace(edge).is_some() {
                return Err(Error::NotATree);
            }
        }
        let (mut children, mut is_met) = (vec![Vec::new(); count], vec![false; count]);
        let mut roots = Vec::new();
        for &start in tip {
            let mut node = start;
            while !std::mem::replace(&mut is_met[node], true) {
                let Some(edge) = edge_above[node] else {
                    roots.push(node);
                    break;
                };
                children[parent[edge]].push(edge);
                node = parent[edge];
            }
        }
        let [mut root] = roots[..] else { return Err(Error::NotATree) };
        while let [only] = children[root][..] {
            root = child[only];
        }

        let node = |number: usize, parent: usize, length: f64, depth: f64| Node {
            number,
            parent,
            length,
            depth,
            is_tip: children[number].is_empty(),
        };
        let (mut nodes, mut places) = (vec![node(root, 0, 0.0, 0.0)], vec![None; count]);
        let mut place = 0;
        while let Some(&Node { number, depth, .. }) = nodes.get(place) {
            places[number] = children[number].is_empty().then_some(place);
            let below =
                |&edge: &usize| node(child[edge], place, length[edge], depth + length[edge]);
            nodes.extend(children[number].iter().map(below));
            place += 1;
        }
        let tips = tip.iter().map(|&tip| places[tip].ok_or(Error::NotATree));
        let tips: Vec<usize> = tips.collect::<Result<_>>()?;
        let height = tips.iter().map(|&tip| nodes[tip].depth).sum::<f64>() / tips.len() as f64;
        Ok(Self { nodes, tips, height })
    }

    /// The length of the branch above a node under Pagel's λ, which leaves each tip's depth as it was.
    fn branch(node: &Node, lambda: f64) -> f64 {
        lambda * node.length + if node.is_tip { (1.0 - lambda) * node.depth } else { 0.0 }
    }

    /// `own(row)` is the variance that a row shares with no other. Rows that neither it nor any branch
    /// sets apart are [`Error::Indistinct`].
    pub fn contrasts(&self, lambda: f64, own: impl Fn(usize) -> f64) -> Result<Contrasts> {
        // For each node: the row that holds the weighted mean of those below it, and that mean's variance.
        let mut held: Vec<Option<(usize, f64)>> = vec![None; self.nodes.len()];
        let mut steps = Vec::with_capacity(self.tips.len());
        let mut join = |held: &mut Option<(usize, f64)>, (other, added): (usize, f64)| {
            let Some((kept, variance)) = held.replace((other, added)) else { return Ok(()) };
            let total = variance + added;
            steps.push(Step { kept, other, share: variance / total, sd: total.sqrt() });
            *held = Some((kept, variance * added / total));
            if total > 0.0 { Ok(()) } else { Err(Error::Indistinct(other)) }
        };
        for (row, &tip) in self.tips.iter().enumerate() {
            join(&mut held[tip], (row, own(row)))?;
        }
        for (place, node) in self.nodes.iter().enumerate().skip(1).rev() {
            let (row, variance) = held[place].ok_or(Error::NotATree)?;
            join(&mut held[node.parent], (row, variance + Self::branch(node, lambda)))?;
        }
        match held[0].ok_or(Error::NotATree)? {
            (root, variance) if variance > 0.0 => {
                Ok(Contrasts { steps, root, root_sd: variance.sqrt() })
            }
            (root, _) => Err(Error::Indistinct(root)),
        }
    }

    /// The maximum-likelihood state of each of the nodes, for each column. A tip's is the mean of its rows.
    pub fn ancestral_states(&self, rows: MatRef<f64>) -> Mat<f64> {
        let (count, width) = (self.nodes.len(), rows.ncols());
        let (mut states, mut tally) = (Mat::<f64>::zeros(count, width), vec![0.0; count]);
        for (row, &tip) in self.tips.iter().enumerate() {
            tally[tip] += 1.0;
            (0..width)
                .for_each(|j| states[(tip, j)] += (rows[(row, j)] - states[(tip, j)]) / tally[tip]);
        }
        // Moves one state, which has the first variance, towards another, and gives the blend's variance.
        let mut blend = |(moved, first): (usize, f64), (other, second): (usize, f64)| {
            let share = if first.is_infinite() {
                1.0
            } else {
                first / (first + second).max(f64::MIN_POSITIVE)
            };
            (0..width).for_each(|j| {
                states[(moved, j)] += share * (states[(other, j)] - states[(moved, j)])
            });
            share * second
        };
        let unknown = |node: &Node| if node.is_tip { 0.0 } else { f64::INFINITY };
        let mut variances: Vec<f64> = self.nodes.iter().map(unknown).collect();
        for (place, node) in self.nodes.iter().enumerate().skip(1).rev() {
            let above = (node.parent, variances[node.parent]);
            variances[node.parent] = blend(above, (place, variances[place] + node.length));
        }
        for (place, node) in self.nodes.iter().enumerate().skip(1) {
            blend((place, variances[place]), (node.parent, node.length));
        }
        states
    }
}

/// One contrast. It replaces `other`, and `kept` moves `share` of the way towards that.
#[derive(Debug, Clone, Copy)]
struct Step {
    kept: usize,
    other: usize,
    share: f64,
    sd: f64,
}

/// A square matrix W, for which W'W is the inverse of the rows' covariance.
#[derive(Debug, Clone)]
pub struct Contrasts {
    steps: Vec<Step>,
    /// The one row that holds no contrast, but the scaled estimate of the root's state.
    pub root: usize,
    root_sd: f64,
}

impl Contrasts {
    /// Multiplies by W, which makes the rows independent, with unit variance.
    pub fn whiten(&self, column: &mut [f64]) {
        for &Step { kept, other, share, sd } in &self.steps {
            let difference = column[other] - column[kept];
            column[kept] += share * difference;
            column[other] = difference / sd;
        }
        column[self.root] /= self.root_sd;
    }

    /// Undoes [`Contrasts::whiten`], and so turns independent normals into Brownian motion.
    pub fn colour(&self, column: &mut [f64]) {
        column[self.root] *= self.root_sd;
        for &Step { kept, other, share, sd } in self.steps.iter().rev() {
            let difference = column[other] * sd;
            column[kept] -= share * difference;
            column[other] = column[kept] + difference;
        }
    }

    pub fn whitened(&self, matrix: MatRef<f64>) -> Mat<f64> {
        let mut white = matrix.to_owned();
        (0..white.ncols()).for_each(|j| self.whiten(white.col_as_slice_mut(j)));
        white
    }

    /// The contrasts' sum of squares, of a matrix with a column for each row of the sample. It leaves the estimate
    /// of the root's state in the root's column, and spoils the others.
    pub fn sum_of_squares(&self, states: &mut Mat<f64>) -> f64 {
        let mut sums = vec![0.0; states.nrows()];
        for &Step { kept, other, share, sd } in &self.steps {
            let (kept, other) = states.as_mut().two_cols_mut(kept, other);
            let precision = (sd * sd).recip();
            faer::zip!(faer::ColMut::from_slice_mut(&mut sums), kept, other).for_each(
                |faer::unzip!(sum, kept, other)| {
                    let difference = *other - *kept;
                    *kept += share * difference;
                    *sum += precision * difference * difference;
                },
            );
        }
        sums.iter().sum()
    }

    /// That of the covariance.
    pub fn log_determinant(&self) -> f64 {
        // A logarithm costs more than all the rest of a step, so four steps share one.
        let log = |steps: &[Step]| steps.iter().map(|step| step.sd).product::<f64>().ln();
        2.0 * (self.root_sd.ln() + self.steps.chunks(4).map(log).sum::<f64>())
    }
}

#[cfg(test)]
mod tests {
    use faer::Side;
    use faer::linalg::solvers::Solve;

    use super::*;
    use crate::numerics::dense::log_determinant;

    /// `(((a:1, b:2, c:0.5):1.5, (d:1, unused:3):2):4, outgroup:1)`, with two rows at b.
    fn example() -> Phylogeny {
        Phylogeny {
            parent: vec![8, 8, 8, 7, 9, 9, 7, 6, 6],
            child: vec![0, 1, 2, 8, 3, 4, 9, 7, 5],
            length: vec![1.0, 2.0, 0.5, 1.5, 1.0, 3.0, 2.0, 4.0, 1.0],
            tip: vec![3, 1, 0, 2, 1],
        }
    }

    fn shared_path(i: usize, j: usize) -> f64 {
        match (i, j) {
            _ if i == j => [2.5, 3.5, 2.0, 3.0][i],
            (3, _) | (_, 3) => 0.0,
            _ => 1.5,
        }
    }

    #[test]
    fn contrasts_whiten_the_covariance() {
        let (phylogeny, own) = (example(), |row: usize| 0.1 * row as f64);
        for lambda in [0.0, 0.4, 1.0] {
            let covariance = Mat::from_fn(5, 5, |i, j| {
                let (a, b) = (phylogeny.tip[i], phylogeny.tip[j]);
                shared_path(a, b) * if a == b { 1.0 } else { lambda } + f64::from(i == j) * own(i)
            });
            let contrasts = Tree::new(&phylogeny).unwrap().contrasts(lambda, own).unwrap();
            let white = contrasts.whitened(contrasts.whitened(covariance.as_ref()).transpose());
            assert!((white - Mat::<f64>::identity(5, 5)).norm_max() < 1e-12);
            let expected = log_determinant(covariance.llt(Side::Lower).unwrap().L());
            assert!((contrasts.log_determinant() - expected).abs() < 1e-12);
            let mut column = [0.3, -1.0, 2.0, 0.7, 0.1];
            contrasts.whiten(&mut column);
            contrasts.colour(&mut column);
            assert!((column[1] + 1.0).abs() + (column[4] - 0.1).abs() < 1e-12);
        }
    }

    #[test]
    fn ancestral_states_are_the_conditional_means() {
        let tree = Tree::new(&example()).unwrap();
        let states = tree.ancestral_states(faer::mat![[5.0], [1.0], [3.0], [0.0], [2.0]].as_ref());
        let state =
            |number| states[(tree.nodes.iter().position(|n| n.number == number).unwrap(), 0)];
        let (tips, ones) = (faer::mat![[3.0], [1.5], [0.0], [5.0]], Mat::<f64>::ones(4, 1));
        let factor = Mat::from_fn(4, 4, shared_path).llt(Side::Lower).unwrap();
        let root = factor.solve(&tips).sum() / factor.solve(&ones).sum();
        let pull = factor.solve(&tips - &ones * root);
        assert!((state(7) - root).abs() < 1e-12);
        assert!((state(8) - root - 1.5 * pull.subrows(0, 3).sum()).abs() < 1e-12);
        assert!((state(9) - root - 2.0 * pull[(3, 0)]).abs() < 1e-12);
        assert_eq!(state(1), 1.5);
    }

    #[test]
    fn loops_and_rows_with_nothing_between_them_are_refused() {
        let tree = Tree::new(&example()).unwrap();
        assert_eq!(tree.contrasts(1.0, |_| 0.0).unwrap_err(), Error::Indistinct(4));
        let mut looped = example();
        looped.parent[6] = 9;
        assert_eq!(Tree::new(&looped).unwrap_err(), Error::NotATree);
    }
}
