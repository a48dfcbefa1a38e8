//! The ways a job can fail. R words the message, since only R knows the user's names.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the job was cancelled")]
    Cancelled,
    #[error("a prior has no probability within its bounds")]
    EmptyPrior,
    #[error("the model has no finite value at any starting point")]
    NoStart,
    #[error("the least-squares fit did not converge")]
    NoConvergence,
    #[error("the curve does not level off")]
    NoAsymptote,
    #[error("the sampler failed: {0}")]
    Sampler(String),
}

impl Error {
    /// The stem of the R condition's class.
    pub fn class(&self) -> &'static str {
        match self {
            Self::Cancelled => "cancelled",
            Self::EmptyPrior => "empty_prior",
            Self::NoStart => "no_start",
            Self::NoConvergence => "no_convergence",
            Self::NoAsymptote => "no_asymptote",
            Self::Sampler(_) => "sampler",
        }
    }
}
