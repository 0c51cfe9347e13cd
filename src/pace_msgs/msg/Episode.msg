# Sent when an Assemble or Move goal begins, and when it ends.

std_msgs/Header header
string kind       # "assemble" or "move"
string bundle_id
string outcome    # empty at the beginning; at the end, one of Assemble's outcomes
string message
bool fault        # the outcome latched
