string name
string state
