#include "grammar/facts/forward.h"

#include <algorithm>

#include "grammar/syntax/cast_text.h"

namespace chgate::grammar {

std::string apply_edits(std::string_view text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, &Edit::offset);
  std::string edited;
  size_t done = 0;
  for (const Edit& edit : edits) {
    if (edit.offset < done) continue;
    edited.append(text.substr(done, edit.offset - done));
    done = edit.offset + edit.length;
    // Quotes that touch would merge two tokens into one.
    if (!edited.empty() && !std::string_view(" (,").contains(edited.back())) edited += ' ';
    edited += edit.text;
    if (done < text.size() && !std::string_view(" (),").contains(text[done])) edited += ' ';
  }
  return edited.append(text.substr(done));
}

namespace facts {

Forward::Forward(syntax::Node statement) : tree_(statement.tree()) {
  const std::optional<syntax::Node> format = statement.child(syntax::Rule::FormatClause);
  const size_t data_begin = tree_.data_begin.value_or(tree_.sql.size());
  text_.reserve(tree_.sql.size());
  offsets_.reserve(std::min<size_t>(statement.end_token(), data_begin));
  const std::vector<bool> in_cast_text = syntax::gaps_in_cast_text(tree_);
  size_t last_end = 0;
  for (uint32_t index = 0; index < statement.end_token() && tree_.tokens[index].begin < data_begin; ++index) {
    const syntax::Token& token = tree_.tokens[index];
    const bool dropped = format && index >= format->first_token() && index < format->end_token();
    if (!dropped && index > 0 && token.begin != last_end) {
      text_ += in_cast_text[index] ? syntax::plain_gap(tree_, index).value_or(" ") : " ";
    }
    offsets_.push_back(static_cast<uint32_t>(text_.size()));
    if (dropped) continue;
    text_ += tree_.text(index);
    last_end = token.end;
  }
  text_ += tree_.sql.substr(data_begin);
}

size_t Forward::end_of(uint32_t token) const { return offsets_[token] + tree_.text(token).size(); }

std::optional<Edit> Forward::replace(syntax::Node node, std::string text) const {
  if (node.end_token() > offsets_.size()) return std::nullopt;
  const size_t begin = begin_of(node.first_token());
  return Edit{begin, end_of(node.end_token() - 1) - begin, std::move(text)};
}

std::string Forward::piece(uint32_t first_token, uint32_t end_token, std::span<const Edit> edits) const {
  if (first_token >= end_token) return {};
  const size_t begin = begin_of(first_token);
  const size_t end = end_of(end_token - 1);
  std::vector<Edit> inside(std::ranges::lower_bound(edits, begin, {}, &Edit::offset),
                           std::ranges::lower_bound(edits, end, {}, &Edit::offset));
  for (Edit& edit : inside) edit.offset -= begin;
  return apply_edits(std::string_view(text_).substr(begin, end - begin), std::move(inside));
}

}  // namespace facts
}  // namespace chgate::grammar
