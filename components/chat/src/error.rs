/// Why a model could not be used. Each message says what a person can do about it, and holds no key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The model's name or address is malformed.
    #[error("{0}")]
    Choice(String),
    /// The key is missing, was refused, or could not be stored.
    #[error("{0}")]
    Key(String),
    /// The request is larger than the model's context, even after trimming.
    #[error("the conversation and the page's tools do not fit in the model's context: {0}")]
    ContextFull(String),
    /// The server would not take the request as it is.
    #[error("{0}")]
    Refused(String),
    /// The model could not be fetched, started or reached, or did not answer.
    #[error("{0}")]
    Unavailable(String),
}

/// An error and its causes, on one line. Libraries keep the useful part ("connection refused") last.
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}
