#include "server/http/tls_contexts.h"

#include <openssl/x509v3.h>

#include <array>

#include "core/printable.h"

namespace opserve {

absl::StatusOr<std::shared_ptr<boost::asio::ssl::context>> TlsContexts::Current() {
  namespace ssl = boost::asio::ssl;
  std::shared_ptr<const Certificates> now = access_.certificates();
  if (now == certificates_) return context_;
  try {
    auto context = std::make_shared<ssl::context>(ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
    // A resumed session would outlast the authority that vouched for its client.
    SSL_CTX_set_session_cache_mode(context->native_handle(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context->native_handle(), 0);
    context->set_options(SSL_OP_NO_TICKET);
    context->use_certificate_chain(boost::asio::buffer(now->identity.chain));
    context->use_private_key(boost::asio::buffer(now->identity.key), ssl::context::pem);
    if (!now->client_authorities.empty()) {
      context->add_certificate_authority(boost::asio::buffer(now->client_authorities));
      context->set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
    }
    context_ = std::move(context);
  } catch (const boost::system::system_error& error) {
    return absl::InternalError(absl::StrCat("HTTP cannot use the certificates: ", error.what()));
  }
  certificates_ = std::move(now);
  return context_;
}

std::string NameOfClient(SSL* connection) {
  X509* const certificate = connection == nullptr ? nullptr : SSL_get0_peer_certificate(connection);
  if (certificate == nullptr) return "";
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* const name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type != GEN_DNS && name->type != GEN_EMAIL && name->type != GEN_URI) continue;
    return Printable({reinterpret_cast<const char*>(ASN1_STRING_get0_data(name->d.ia5)),
                      static_cast<size_t>(ASN1_STRING_length(name->d.ia5))});
  }
  X509_NAME* const subject = X509_get_subject_name(certificate);
  std::array<char, 256> text{};
  if (X509_NAME_get_text_by_NID(subject, NID_commonName, text.data(), text.size()) < 0) {
    X509_NAME_oneline(subject, text.data(), text.size());
  }
  return Printable(text.data());
}

}  // namespace opserve
