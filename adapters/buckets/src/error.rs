//! Why an operation on a bucket failed.

use std::error::Error;

use contract_revision::KeyError;
use http::StatusCode;
use mcp_backend::store::StoreError;

/// Why an operation on a bucket failed.
///
/// Its text is fit to show the caller. After any but [`Storage`](Self::Storage), nothing changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BucketError {
    /// The key cannot name an object.
    #[error(transparent)]
    Key(#[from] KeyError),
    /// Another argument is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The caller is anonymous, or the user has been erased.
    #[error("this bucket belongs to signed-in users")]
    NoOwner,
    /// There is no such object, bucket or variant.
    #[error("there is no such {0}")]
    NotFound(&'static str),
    /// The bucket does not take the media type.
    #[error("the content type must be one of: {0}")]
    ContentType(String),
    /// The object is past the bucket's limit.
    #[error("an object is limited to {0} bytes")]
    TooLarge(u64),
    /// The owner has no room left.
    #[error("the quota of {limit} {unit} would be exceeded; delete something first")]
    Quota {
        /// The quota.
        limit: u64,
        /// `objects` or `bytes`.
        unit: &'static str,
    },
    /// The bytes are not the ones announced.
    #[error("the bytes have the SHA-256 {0}, not the one expected")]
    Checksum(String),
    /// A condition on the present object does not hold.
    #[error("{0}")]
    Precondition(&'static str),
    /// No variant can be made of the object.
    #[error("the object is not a PNG, JPEG, GIF or WebP image within the decoding limits: {0}")]
    Image(String),
    /// A link is forged, expired or spent, or its grant no longer allows it.
    #[error("the link is not valid, has expired, or has been used or revoked; ask for a new one")]
    Link,
    /// Other writes kept getting there first, or an image got no turn at the decoder.
    #[error("the bucket is busy; try again")]
    Busy,
    /// A store failed. A write may have happened, but never in part.
    #[error("the storage is unavailable")]
    Storage(#[source] Box<dyn Error + Send + Sync>),
}

impl BucketError {
    /// The `code` in a failed call's result.
    pub fn code(&self) -> &'static str {
        self.class().0
    }

    /// The status of a reply that reports it.
    pub fn status(&self) -> StatusCode {
        self.class().1
    }

    fn class(&self) -> (&'static str, StatusCode) {
        match self {
            Self::Key(_) | Self::Invalid(_) => ("INVALID_INPUT", StatusCode::BAD_REQUEST),
            Self::NoOwner => ("FORBIDDEN", StatusCode::FORBIDDEN),
            Self::NotFound(_) => ("NOT_FOUND", StatusCode::NOT_FOUND),
            Self::ContentType(_) => ("UNSUPPORTED_TYPE", StatusCode::UNSUPPORTED_MEDIA_TYPE),
            Self::TooLarge(_) => ("TOO_LARGE", StatusCode::PAYLOAD_TOO_LARGE),
            Self::Quota { .. } => ("QUOTA_EXCEEDED", StatusCode::PAYLOAD_TOO_LARGE),
            Self::Checksum(_) => ("CHECKSUM_MISMATCH", StatusCode::BAD_REQUEST),
            Self::Precondition(_) => ("PRECONDITION_FAILED", StatusCode::PRECONDITION_FAILED),
            Self::Image(_) => ("INVALID_IMAGE", StatusCode::UNPROCESSABLE_ENTITY),
            Self::Link => ("INVALID_LINK", StatusCode::FORBIDDEN),
            Self::Busy => ("BUSY", StatusCode::SERVICE_UNAVAILABLE),
            Self::Storage(_) => ("TOOL_FAILED", StatusCode::SERVICE_UNAVAILABLE),
        }
    }

    pub(crate) fn storage(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Storage(cause.into())
    }
}

impl From<StoreError> for BucketError {
    fn from(error: StoreError) -> Self {
        Self::storage(error)
    }
}

impl From<object_store::Error> for BucketError {
    fn from(error: object_store::Error) -> Self {
        Self::storage(error)
    }
}
