//! The states of a subscription, and the outcomes of its deliveries.

use crate::wire_enum;

wire_enum! {
    /// EEP's `pending_verification` never occurs, since a challenge ends before its request does.
    pub enum SubscriptionStatus {
        Active = "active",
        Paused = "paused",
        Rejected = "rejected",
        Expired = "expired",
        Cancelled = "cancelled",
    }
}

impl SubscriptionStatus {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Active | Self::Paused)
    }
}

wire_enum! {
    /// What an EEP subscription's endpoint is sent.
    #[derive(Default)]
    pub enum DeliveryFormat {
        #[default]
        Eep = "eep",
        /// A structured CloudEvent that the official SDKs read.
        CloudEvents = "cloudevents",
        /// The event's `data` alone, with Svix's headers beside the standard ones.
        Raw = "raw",
    }
}

wire_enum! {
    /// How a subscription's deliveries are going, in the order in which they need attention.
    pub enum SubscriptionHealth {
        /// It is active, and its newest events fail.
        Failing = "failing",
        Paused = "paused",
        /// It is active and not failing, but some events have not arrived and will not by themselves.
        Undelivered = "undelivered",
        Healthy = "healthy",
        Ended = "ended",
    }
}

impl SubscriptionHealth {
    pub fn of(status: SubscriptionStatus, is_failing: bool, undelivered: u64) -> Self {
        match status {
            SubscriptionStatus::Active if is_failing => Self::Failing,
            SubscriptionStatus::Active if undelivered > 0 => Self::Undelivered,
            SubscriptionStatus::Active => Self::Healthy,
            SubscriptionStatus::Paused => Self::Paused,
            _ => Self::Ended,
        }
    }
}

wire_enum! {
    /// Why the host paused or rejected a subscription.
    pub enum StatusReason {
        DeliveryFailures = "delivery_failures",
        /// The endpoint answered `410`.
        EndpointGone = "endpoint_gone",
        NoLiveKey = "no_live_key",
        TierNotMet = "tier_not_met",
        ChallengeFailed = "challenge_failed",
    }
}

wire_enum! {
    /// The outcome of one attempt at a delivery.
    pub enum AttemptOutcome {
        Delivered = "delivered",
        Failed = "failed",
        /// The last attempt of the schedule failed.
        Undeliverable = "undeliverable",
    }
}

wire_enum! {
    /// Why an attempt got no response.
    pub enum ErrorClass {
        Timeout = "timeout",
        Connect = "connect",
        Dns = "dns",
        Tls = "tls",
        Blocked = "blocked",
    }
}

wire_enum! {
    /// Why a subscription has not got some events, and will not get them by themselves.
    pub enum GapReason {
        Skipped = "skipped",
        /// The subscription expired or was cancelled.
        Ended = "ended",
        /// They have left history, and cannot be recovered.
        Pruned = "pruned",
        /// They used up their attempts. The delivery log shows these as attempts, and not as a gap.
        Undeliverable = "undeliverable",
    }
}
